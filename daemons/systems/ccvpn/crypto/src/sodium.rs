//! Safe wrappers for the calls into the system's libsodium.
#![allow(unsafe_code)]

use std::ffi::c_ulonglong;
use std::sync::LazyLock;

use libsodium_sys::{
    crypto_box_beforenm, crypto_box_seal, crypto_box_seal_open, crypto_generichash,
    crypto_scalarmult_base, sodium_init, sodium_stackzero,
};

/// What a sealed box adds: an ephemeral public key and a tag.
pub const BOX_OVERHEAD: usize = 48;

type Length = c_ulonglong;

static STARTED: LazyLock<()> = LazyLock::new(|| {
    // SAFETY: it takes no arguments, and any thread may call it any number of times.
    assert!(unsafe { sodium_init() } >= 0, "libsodium could not start");
});

/// The X25519 public key of `secret`.
pub fn public_key(secret: &[u8; 32]) -> [u8; 32] {
    LazyLock::force(&STARTED);
    let mut public = [0; 32];
    // SAFETY: both arrays have the 32 bytes that X25519 takes.
    unsafe { crypto_scalarmult_base(public.as_mut_ptr(), secret.as_ptr()) };
    public
}

/// Writes the key that two key pairs share. Fails on a point of small order.
pub fn agree(shared: &mut [u8; 32], public: &[u8; 32], secret: &[u8; 32]) -> bool {
    LazyLock::force(&STARTED);
    // SAFETY: all three arrays have the 32 bytes that it takes.
    unsafe { crypto_box_beforenm(shared.as_mut_ptr(), public.as_ptr(), secret.as_ptr()) == 0 }
}

/// Appends a sealed box. Fails on a point of small order.
pub fn seal(public: &[u8; 32], plain: &[u8], out: &mut Vec<u8>) -> bool {
    LazyLock::force(&STARTED);
    let start = out.len();
    out.resize(start + plain.len() + BOX_OVERHEAD, 0);
    // SAFETY: the box's room has just been made.
    unsafe {
        0 == crypto_box_seal(
            out[start..].as_mut_ptr(),
            plain.as_ptr(),
            plain.len() as Length,
            public.as_ptr(),
        )
    }
}

/// Opens a sealed box into the start of `plain`.
pub fn unseal<'a>(
    public: &[u8; 32],
    secret: &[u8; 32],
    sealed: &[u8],
    plain: &'a mut [u8],
) -> Option<&'a [u8]> {
    LazyLock::force(&STARTED);
    let plain = plain.get_mut(..sealed.len().checked_sub(BOX_OVERHEAD)?)?;
    // SAFETY: `plain` has room for the box without its overhead.
    let status = unsafe {
        crypto_box_seal_open(
            plain.as_mut_ptr(),
            sealed.as_ptr(),
            sealed.len() as Length,
            public.as_ptr(),
            secret.as_ptr(),
        )
    };
    (status == 0).then_some(plain)
}

/// Keyed BLAKE2b.
pub fn prf<const N: usize>(key: &[u8; 32], input: &[u8]) -> [u8; N] {
    const { assert!(16 <= N && N <= 64) };
    LazyLock::force(&STARTED);
    let mut out = [0; N];
    // SAFETY: each size is that of its buffer.
    unsafe {
        crypto_generichash(
            out.as_mut_ptr(),
            N,
            input.as_ptr(),
            input.len() as Length,
            key.as_ptr(),
            key.len(),
        )
    };
    out
}

/// Runs `work` in frames of its own, and then overwrites `size` bytes of the stack where those were.
pub(crate) fn with_wiped_stack<T>(size: usize, work: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn run<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    let outcome = run(work);
    // SAFETY: it writes only to an array in its own frame.
    unsafe { sodium_stackzero(size) };
    outcome
}
