//! The thread that moves packets between a TUN device and the delay line.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Context;
use nix::libc;
use nix::poll::{PollFd, PollFlags, ppoll};
use secbed_runtime::lock;
use tun_rs::{DeviceBuilder, SyncDevice};

use super::TUN_NAME;
use super::line::{LaneId, Line};
use super::spec::Way;

/// Packets read before the line looks again at what is due.
const BATCH: usize = 32;
/// Nanoseconds: less than the kernel's usual time slice on any number of cores.
const TIME_SLICE: u64 = 500_000;

pub fn spawn(line: Arc<Mutex<Line>>, own: Ipv4Addr) -> anyhow::Result<()> {
    let device = DeviceBuilder::new().name(TUN_NAME).build_sync().context(
        "delay and loss need /dev/net/tun: run `sudo modprobe tun && sudo chmod 666 /dev/net/tun`",
    )?;
    device.set_nonblocking(true)?;
    std::thread::spawn(move || {
        ask_for_short_turns();
        let Err(error) = pump(&device, &line, own);
        // A node whose links silently stopped would spoil the run; a dead one fails it.
        tracing::error!(%error, "the delay line stopped");
        std::process::exit(1);
    });
    Ok(())
}

/// Since Linux 6.12 a thread with a shorter slice gets the core as it wakes, and no more CPU time in all.
/// Otherwise a packet that is due waits for the end of another's turn. Older kernels ignore it.
#[allow(unsafe_code)]
fn ask_for_short_turns() {
    // SAFETY: the attributes are plain numbers, for which zero is valid, and outlive both calls.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        let size = size_of_val(&attributes);
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0 {
            attributes.sched_runtime = TIME_SLICE;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}

fn pump(device: &SyncDevice, line: &Mutex<Line>, own: Ipv4Addr) -> io::Result<Infallible> {
    let mut buffer = vec![0; usize::from(u16::MAX)];
    loop {
        let next_due = lock(line).next_due();
        let wait = next_due.map(|due| due.saturating_duration_since(Instant::now()).into());
        match ppoll(
            &mut [PollFd::new(device.as_fd(), PollFlags::POLLIN)],
            wait,
            None,
        ) {
            Ok(_) | Err(nix::Error::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        for _ in 0..BATCH {
            let packet = match device.recv(&mut buffer) {
                Ok(length) => &buffer[..length],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            };
            if let Some(lane) = lane_of(packet, own) {
                lock(line).handle_packet(lane, packet, Instant::now());
            }
        }
        let due = || lock(line).poll_packet(Instant::now());
        for packet in std::iter::from_fn(due).take(2 * BATCH) {
            device.send(&packet)?;
        }
    }
}

fn lane_of(packet: &[u8], own: Ipv4Addr) -> Option<LaneId> {
    let address = |at: usize| Some(Ipv4Addr::from(*packet.get(at..)?.first_chunk::<4>()?));
    let (source, destination) = (address(12)?, address(16)?);
    let is_ipv4 = packet.first()? >> 4 == 4;
    is_ipv4.then_some(match source == own {
        true => (destination, Way::Outgoing),
        false => (source, Way::Incoming),
    })
}
