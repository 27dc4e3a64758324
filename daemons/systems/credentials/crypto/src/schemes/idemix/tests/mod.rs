//! Each check of the wrapper, with a message that the library alone accepts or panics on.

mod limits;
mod revocation;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anoncreds_clsignatures as cl;
use cl::bn::BigNumber;
use sha2::{Digest, Sha256};

use super::layout::{self, Proof, Request, Response};
use super::{Key, LINK_SECRET, Token, encode, finalize, name, with_revealed};
use crate::backend::{Public, Statement};
use crate::policy::{Comparison, Predicate};
use crate::schema::Value;
use crate::tests::{grant, record, revoking_issuer, undated};
use crate::{Error, Grant, IssuerKey, Scheme};

const ROLE: usize = 1;
const BALANCE: usize = 2;
static NO_PREDICATES: BTreeSet<Predicate> = BTreeSet::new();

struct Holder {
    key: Arc<Key>,
    token: Token,
    values: Vec<Value>,
}

impl Holder {
    fn of(issuer: &IssuerKey) -> Self {
        Self::numbered(issuer, 1)
    }

    fn numbered(issuer: &IssuerKey, serial: u32) -> Self {
        let credential = grant(
            issuer,
            &Grant {
                serial,
                ..Grant::new(&record(), None)
            },
        )
        .unwrap();
        let schema = issuer.public().schema();
        Self {
            key: super::public(schema, issuer.public().encoded()).unwrap(),
            token: layout::unpack(&credential.tokens[0]).unwrap(),
            values: schema.read_all(&record()).unwrap(),
        }
    }

    fn prove(&self, statement: &Statement<'_>) -> Proof {
        let builder = self.key.builder(&self.token, &self.values, statement, None);
        finalize(&builder.unwrap(), &big(&statement.binding)).unwrap()
    }

    /// A number of the primary public key, by its JSON pointer.
    fn number(&self, pointer: &str) -> BigNumber {
        let key = serde_json::to_value(self.key.stored.key.get_primary_key()).unwrap();
        BigNumber::from_dec(key.pointer(pointer).unwrap().as_str().unwrap()).unwrap()
    }

    fn assert_only_the_wrapper_refuses(
        &self,
        proof: Proof,
        statement: &Statement<'_>,
        why: &'static str,
    ) {
        let message = layout::encode(&proof).unwrap();
        assert_eq!(
            self.key.verify(&message, statement),
            Err(Error::Rejected(why))
        );
        let proof = with_revealed(proof, statement).unwrap();
        assert_eq!(
            self.key
                .library_verdict(&proof, statement, &big(&statement.binding)),
            Ok(true)
        );
    }
}

fn showing(role: &str) -> Statement<'static> {
    Statement {
        disclosed: BTreeMap::from([(ROLE, Value::Text(role.into()))]),
        predicates: &NO_PREDICATES,
        pseudonym: None,
        revocations: None,
        binding: [7; 32],
    }
}

fn big(bytes: &[u8]) -> BigNumber {
    BigNumber::from_bytes(bytes).unwrap()
}

fn power_of_two(exponent: i32) -> BigNumber {
    let mut number = BigNumber::new().unwrap();
    number.set_bit(exponent).unwrap();
    number
}

#[test]
fn a_signature_forged_with_e_equal_to_one_is_refused() -> crate::Result<()> {
    let holder = Holder::of(undated(Scheme::Idemix));
    let statement = showing("admin");
    let (n, z) = (holder.number("/n"), holder.number("/z"));
    let r = holder.number(&format!("/r/{}", name(ROLE)));

    // With e = 1 and every hidden value 0, A is Z / R^m.
    let a = z.mod_div(&r.mod_exp(&encode(&statement.disclosed[&ROLE])?, &n)?, &n)?;
    let mask = power_of_two(900);
    let t = a.mod_exp(&mask, &n)?;
    let c = Sha256::digest([t.to_bytes()?, a.to_bytes()?, statement.binding.to_vec()].concat());
    let e = mask.sub(&big(&c).mul(&power_of_two(596).decrement()?)?)?;

    let mut proof = holder.prove(&showing("staff"));
    let equality = &mut proof.proofs[0].primary_proof.eq_proof;
    (equality.a_prime, equality.e) = (a.to_bytes()?, e.to_bytes()?);
    equality
        .m
        .values_mut()
        .chain([&mut equality.v, &mut equality.m2])
        .for_each(Vec::clear);
    proof.aggregated_proof.c_hash = c.to_vec();
    proof.aggregated_proof.c_list = vec![a.to_bytes()?];
    holder.assert_only_the_wrapper_refuses(proof, &statement, "a number is too long");
    Ok(())
}

#[test]
fn an_overlong_response_for_an_attribute_is_refused() -> crate::Result<()> {
    let issuer = undated(Scheme::Idemix);
    let holder = Holder::of(issuer);
    type Fields<T> = BTreeMap<String, Option<T>>;
    let secret: Fields<Fields<BTreeMap<String, BigNumber>>> = layout::unpack(issuer.encoded())?;
    let primes = secret["key"]
        .as_ref()
        .and_then(|key| key["p_key"].as_ref())
        .unwrap();
    let order = primes["p"].mul(&primes["q"])?;

    let mut proof = holder.prove(&showing("staff"));
    let response = proof.proofs[0]
        .primary_proof
        .eq_proof
        .m
        .get_mut(LINK_SECRET)
        .unwrap();
    *response = big(response).add(&order)?.to_bytes()?;
    holder.assert_only_the_wrapper_refuses(proof, &showing("staff"), "a number is too long");
    Ok(())
}

#[test]
fn a_signature_changed_after_the_challenge_is_refused() -> crate::Result<()> {
    let holder = Holder::of(undated(Scheme::Idemix));
    let mut proof = holder.prove(&showing("staff"));
    let c = big(&proof.aggregated_proof.c_hash);
    let equality = &mut proof.proofs[0].primary_proof.eq_proof;
    equality.a_prime = big(&equality.a_prime)
        .mod_mul(&holder.number("/s"), &holder.number("/n"))?
        .to_bytes()?;
    equality.v = big(&equality.v)
        .sub(&big(&equality.e))?
        .sub(&c.mul(&power_of_two(596))?)?
        .to_bytes()?;
    let why = "the challenge does not cover the proof's commitments";
    holder.assert_only_the_wrapper_refuses(proof, &showing("staff"), why);
    Ok(())
}

#[test]
fn a_predicate_about_an_unsigned_value_is_refused() -> crate::Result<()> {
    let mut holder = Holder::of(undated(Scheme::Idemix));
    let predicates = BTreeSet::from([Predicate {
        index: BALANCE,
        comparison: Comparison::AtLeast,
        bound: 1000,
    }]);
    let statement = Statement {
        predicates: &predicates,
        ..showing("staff")
    };
    let signed = std::mem::replace(&mut holder.values[BALANCE], Value::Integer(2000));
    let lie = encode(&holder.values[BALANCE])?.sub(&encode(&signed)?)?;

    let mut proof = holder.prove(&statement);
    let c = big(&proof.aggregated_proof.c_hash);
    let response = proof.proofs[0]
        .primary_proof
        .eq_proof
        .m
        .get_mut(&name(BALANCE))
        .unwrap();
    *response = big(response).sub(&c.mul(&lie)?)?.to_bytes()?;
    holder.assert_only_the_wrapper_refuses(
        proof,
        &statement,
        "a predicate is not about the signed attribute",
    );
    Ok(())
}

#[test]
fn a_disclosed_value_other_than_the_proven_integer_is_refused() {
    let holder = Holder::of(undated(Scheme::Idemix));
    let message = layout::encode(&holder.prove(&showing("staff"))).unwrap();
    let proof = with_revealed(layout::decode(&message).unwrap(), &showing("staff")).unwrap();
    assert_eq!(
        holder
            .key
            .library_verdict(&proof, &showing("admin"), &big(&[7; 32])),
        Ok(true)
    );
    assert_eq!(
        holder.key.verify(&message, &showing("admin")),
        Err(Error::Rejected("the proof is invalid"))
    );
}

#[test]
fn operands_whose_difference_overflows_are_refused() {
    let predicate = cl::Predicate {
        attr_name: name(0),
        p_type: cl::PredicateType::GE,
        value: -10,
    };
    let delta = catch_unwind(|| predicate.get_delta(i32::MAX));
    assert!(
        !delta.is_ok_and(|delta| delta >= 0),
        "the library no longer overflows"
    );
    assert!(crate::policy::operand(&Value::Integer(i32::MAX.into())).is_err());
}

#[test]
fn a_request_without_a_response_for_its_secret_is_refused() -> crate::Result<()> {
    let issuer = undated(Scheme::Idemix);
    let (offer, session) = issuer.offer(&Grant::new(&record(), None))?;
    let mut request: Request = layout::decode(&issuer.public().request(&offer)?.0)?;
    request.proof.m_caps.clear();
    assert!(matches!(
        session.answer(&layout::encode(&request)?),
        Err(Error::Rejected(_))
    ));

    #[derive(serde::Deserialize)]
    struct Secret {
        key: cl::CredentialPrivateKey,
    }
    let secret: Secret = layout::unpack(issuer.encoded())?;
    let (holder, nonce) = (Holder::of(issuer), cl::new_nonce()?);
    let (secrets, proof) = (
        layout::convert(&request.secrets)?,
        layout::convert(&request.proof)?,
    );
    let values = super::credential_values(&holder.values, None, None)?;
    let key = &holder.key.stored.key;
    let sign = || {
        cl::Issuer::sign_credential(
            "",
            &secrets,
            &proof,
            &nonce,
            &nonce,
            &values,
            key,
            &secret.key,
        )
    };
    assert!(
        catch_unwind(AssertUnwindSafe(sign)).is_err(),
        "the library no longer panics"
    );
    Ok(())
}

#[test]
fn a_signature_whose_prime_would_mark_the_holder_is_refused() -> crate::Result<()> {
    let issuer = undated(Scheme::Idemix);
    let (offer, session) = issuer.offer(&Grant::new(&record(), None))?;
    let (request, pending) = issuer.public().request(&offer)?;
    let mut response: Response = layout::decode(&session.answer(&request)?)?;
    response.signature.p_credential.e[5] = 1;
    let outcome = pending.finish(&layout::encode(&response)?);
    assert_eq!(
        outcome.err(),
        Some(Error::Rejected("the signature's prime is out of range"))
    );
    Ok(())
}

#[test]
fn a_point_off_the_curve_is_refused() -> crate::Result<()> {
    let issuer = revoking_issuer();
    let (offer, session) = issuer.offer(&Grant {
        serial: 1,
        ..Grant::new(&record(), None)
    })?;
    let mut request: Request = layout::decode(&issuer.public().request(&offer)?.0)?;
    request.secrets.ur.as_mut().unwrap()[40] ^= 1;
    assert!(layout::convert::<cl::BlindedCredentialSecrets>(&request.secrets).is_ok());
    assert_eq!(
        session.answer(&layout::encode(&request)?),
        Err(Error::Malformed("point"))
    );
    Ok(())
}
