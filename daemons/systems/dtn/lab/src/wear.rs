//! The action `time-decryption`: what the last bundle of a busy interval costs.

use rand::rngs::OsRng;
use secbed_curve::Blst;
use secbed_dtn::Node;
use secbed_dtn_crypto::{Label, SecretKey, SessionKey, Shape};
use secbed_runtime::Action;
use secbed_runtime::bench::thread_cpu_time;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Wear {
    punctures: u64,
    bucket_bits: u8,
    times: u64,
}

/// It uses a key of its own, in memory, and times the scheme alone.
pub async fn time_decryption(
    _: Node,
    Action { with, samples, .. }: Action<Wear>,
) -> anyhow::Result<()> {
    let measure = move || {
        let mut key = SecretKey::<Blst>::generate(Shape::new(1, with.bucket_bits)?, &mut OsRng)?;
        key.slide(0, 0, &mut OsRng);
        for tag in 0..with.punctures {
            key.puncture(0, &tag.to_be_bytes(), &mut OsRng)?;
        }
        let parts = key.take_changes().into_iter().flat_map(|(_, bytes)| bytes);
        samples.record("size", parts.map(|it| it.len()).sum::<usize>() as f64);
        let mut times = Vec::new();
        for tag in with.punctures..with.punctures + with.times {
            let label = Label {
                interval: 0,
                tags: &[&tag.to_be_bytes()],
            };
            let ciphertext = (key.public()).encrypt(label, &SessionKey::default(), &mut OsRng)?;
            let start = thread_cpu_time();
            key.decrypt(label, &ciphertext)?;
            times.push((thread_cpu_time() - start).as_secs_f64());
        }
        // All at the end, so that a scenario can wait for them before it times something else.
        (times.into_iter()).for_each(|time| samples.record("time", time));
        Ok(())
    };
    tokio::task::spawn_blocking(measure).await?
}
