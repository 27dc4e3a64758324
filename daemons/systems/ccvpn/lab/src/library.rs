//! Documents of many sizes, and a reader who fetches them while the router tries to tell which.

use std::io::Write;
use std::net::TcpStream;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use secbed_ccvpn::files::get;
use secbed_ccvpn::files::requester::Requester;
use secbed_runtime::files::create_public;
use secbed_runtime::{Samples, unix_time};
use serde::{Deserialize, Serialize};

use crate::node::producer_prefix;

/// From a short page to a long report, in bytes.
const SIZES: (f64, f64) = (2e3, 1e6);
/// The reader rests for as long as a fetch took, and this much, so that its cover is over too.
const REST: Duration = Duration::from_millis(15);
/// Where an observer is told what was fetched.
pub const LOG_PORT: u16 = 9696;

/// The truth about one fetch, from which the observer learns or by which it is scored.
#[derive(Deserialize, Serialize)]
pub struct Visit {
    /// In seconds since the Unix epoch.
    pub began: f64,
    pub document: usize,
    pub size: u64,
}

#[derive(Deserialize)]
pub struct Browse {
    pub from: String,
    pub timeout: f64,
    pub tries: u32,
    documents: usize,
    visits: usize,
    window: usize,
    tell: Option<String>,
}

/// Sizes are uniform in their logarithm, with one drawn from each equal part of the range.
pub fn set_up(files: &Path, documents: usize, seed: u64) -> anyhow::Result<()> {
    let mut random = StdRng::seed_from_u64(seed);
    (0..documents).try_for_each(|number| {
        let place = (number as f64 + random.r#gen::<f64>()) / documents as f64;
        let size = SIZES.0 * (SIZES.1 / SIZES.0).powf(place);
        create_public(&files.join(file_name(number)), &vec![0; size as usize])
    })
}

/// Fetches every document once in each round, in a new order.
pub fn browse(
    requester: &mut Requester,
    with: &Browse,
    samples: &Samples,
    seed: u64,
) -> anyhow::Result<()> {
    let (mut order, mut log) = (Vec::from_iter(0..with.documents), Vec::new());
    let mut random = StdRng::seed_from_u64(seed);
    for _ in 0..with.visits {
        order.shuffle(&mut random);
        for &document in &order {
            let name = format!("{}/{}", producer_prefix(&with.from), file_name(document));
            let (began, start) = (unix_time(), Instant::now());
            let size = get::fetch(requester, &name, with.window, &mut std::io::sink())?;
            let time = start.elapsed();
            samples.record_at(began, "time", time.as_secs_f64());
            log.push(Visit {
                began,
                document,
                size,
            });
            std::thread::sleep(time + REST);
        }
    }
    samples.record("done", 1.0);
    if let Some(observer) = &with.tell {
        let told = TcpStream::connect((observer.as_str(), LOG_PORT));
        told.with_context(|| format!("{observer} is no neighbour that runs `fingerprint`"))?
            .write_all(&serde_json::to_vec(&log)?)?;
    }
    Ok(())
}

/// All are of one length, so that only a document's size can give it away.
fn file_name(number: usize) -> String {
    format!("library-{number:04}")
}
