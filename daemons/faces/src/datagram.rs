//! A UDP socket with all the faces that share it.

use std::collections::HashMap;
use std::io::{IoSlice, IoSliceMut};
use std::net::SocketAddr;
use std::os::fd::AsRawFd;

use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, MultiHeaders, SockaddrStorage, recvmmsg, sendmmsg};

use crate::inbox::{BATCH, Inbox, SLOT};
use crate::{FaceId, Listener, count_fault};

pub struct Datagrams {
    pub listener: Listener,
    /// Whether a datagram from a stranger opens a face.
    pub is_open: bool,
    pub peers: HashMap<SocketAddr, FaceId>,
    outgoing: Vec<u8>,
    ends: Vec<usize>,
    targets: Vec<Option<SockaddrStorage>>,
}

/// The kernel's view of one batch. Every socket of a thread uses the same.
pub struct Headers {
    receiving: [MultiHeaders<SockaddrStorage>; 2],
    sending: MultiHeaders<SockaddrStorage>,
}

impl Default for Headers {
    fn default() -> Self {
        let new = || MultiHeaders::preallocate(BATCH, None);
        Self {
            // The kernel shortens a header to its address family, so each family has its own.
            receiving: [new(), new()],
            sending: new(),
        }
    }
}

impl Datagrams {
    pub fn new(listener: Listener, is_open: bool) -> Self {
        Self {
            listener,
            is_open,
            peers: HashMap::new(),
            outgoing: Vec::new(),
            ends: Vec::new(),
            targets: Vec::new(),
        }
    }

    pub fn is_ipv6(&self) -> bool {
        matches!(self.listener.endpoint.address, crate::Address::Udp(at) if at.is_ipv6())
    }

    /// Reads one batch into the inbox's slots, and gives the sender and size of each.
    pub fn read(
        &self,
        headers: &mut Headers,
        inbox: &mut Inbox,
    ) -> [Option<(SocketAddr, usize)>; BATCH] {
        let mut slots = inbox.buffer.chunks_mut(SLOT);
        let mut slots: [_; BATCH] =
            std::array::from_fn(|_| [IoSliceMut::new(slots.next().unwrap_or_default())]);
        let headers = &mut headers.receiving[usize::from(self.is_ipv6())];
        let socket = self.listener.socket.as_raw_fd();
        let messages = recvmmsg(socket, headers, &mut slots, MsgFlags::empty(), None);
        let mut messages = messages.into_iter().flatten();
        std::array::from_fn(|_| {
            let message = messages.next()?;
            let sender = message.address?;
            let v4 = sender.as_sockaddr_in().map(|&v4| v4.into());
            let sender = v4.or_else(|| sender.as_sockaddr_in6().map(|&v6| v6.into()))?;
            Some((sender, message.bytes))
        })
    }

    /// Queues what `write` appends, if anything. Returns its size.
    pub fn push(&mut self, to: SocketAddr, write: impl FnOnce(&mut Vec<u8>)) -> usize {
        let start = self.outgoing.len();
        write(&mut self.outgoing);
        if self.outgoing.len() > start {
            self.ends.push(self.outgoing.len());
            self.targets.push(Some(to.into()));
        }
        self.outgoing.len() - start
    }

    pub fn queued(&self) -> usize {
        self.ends.len()
    }

    pub fn flush(&mut self, headers: &mut Headers) {
        let mut start = 0;
        let mut ends = self.ends.iter();
        let packets: [_; BATCH] = std::array::from_fn(|_| {
            let end = ends.next().copied().unwrap_or(start);
            let start = std::mem::replace(&mut start, end);
            [IoSlice::new(&self.outgoing[start..end])]
        });
        let (socket, mut done) = (self.listener.socket.as_raw_fd(), 0);
        while done < self.ends.len() {
            let (packets, targets) = (&packets[done..self.ends.len()], &self.targets[done..]);
            let flags = MsgFlags::empty();
            match sendmmsg(socket, &mut headers.sending, packets, targets, [], flags) {
                Ok(sent) => done += sent.count(),
                Err(error) => {
                    done += 1;
                    count_fault(match error {
                        Errno::EAGAIN | Errno::ENOBUFS => "queue_full",
                        _ => "send_failed",
                    });
                }
            }
        }
        self.outgoing.clear();
        self.ends.clear();
        self.targets.clear();
    }
}
