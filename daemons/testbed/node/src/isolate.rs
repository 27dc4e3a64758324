//! Makes the node a host of its own where no container engine has done so.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};

use anyhow::Context;
use netlink_packet_core::{NLM_F_ACK, NLM_F_CREATE, NLM_F_EXCL};
use netlink_packet_route::address::{AddressAttribute, AddressMessage};
use netlink_packet_route::link::{
    InfoData, InfoKind, InfoMacVlan, LinkAttribute, LinkFlags, LinkInfo, LinkMessage, MacVlanMode,
};
use netlink_packet_route::{AddressFamily, RouteNetlinkMessage};
use nix::mount::{MsFlags, mount};
use nix::net::if_::if_nametoindex;
use nix::sched::{CloneFlags, CpuSet, sched_setaffinity, unshare};
use nix::sys::stat::{Mode, SFlag, makedev, mknod};
use nix::unistd::{Pid, dup2_stdin, sethostname};
use serde::Deserialize;

use crate::folders::ROOT;
use crate::netlink::Netlink;

pub const TUN_DEVICE: &str = "/dev/net/tun";
const LAB: &str = "lab";
const CREATE: u16 = NLM_F_ACK | NLM_F_CREATE | NLM_F_EXCL;
const NONE: Option<&str> = None;

#[derive(Deserialize)]
pub struct Settings {
    pub token_digest: String,
    hostname: String,
    #[serde(flatten)]
    lab: Lab,
    /// Folders of the host, by the name that they get under [`ROOT`].
    folders: BTreeMap<String, PathBuf>,
    /// What a block's nodes share and may only read, by the path that it gets.
    shared: BTreeMap<PathBuf, PathBuf>,
    /// The folder of the host that holds every node's files. A user's own programs could open it.
    hidden: PathBuf,
    sysctls: BTreeMap<String, String>,
    pin: Option<usize>,
    /// Whether to hide the host's TUN device behind a copy. It takes real root.
    own_tun: bool,
}

/// The node's only interface: a macvlan, since a bridge has 1,023 ports at most.
#[derive(Deserialize)]
struct Lab {
    /// The index of its parent, in the hub's namespace.
    trunk: u32,
    mtu: u32,
    mac: [u8; 6],
    address: Ipv4Addr,
    prefix_length: u8,
}

/// Enters new namespaces, and gives the listener that came as standard input. That stays in the
/// hub's network, so the node needs no interface on `control`.
///
/// Call it before any thread starts. No process can enter a new PID namespace, so the hub starts
/// us in one.
pub fn enter(settings: &Settings) -> anyhow::Result<TcpListener> {
    let listener = std::io::stdin().as_fd().try_clone_to_owned()?;
    dup2_stdin(File::open("/dev/null")?)?;
    let hub = Netlink::open()?;
    let own = CloneFlags::CLONE_NEWNET
        | CloneFlags::CLONE_NEWNS
        | CloneFlags::CLONE_NEWUTS
        | CloneFlags::CLONE_NEWIPC;
    unshare(own).context("cannot make namespaces")?;

    sethostname(&settings.hostname)?;
    mount_own_files(settings).context("cannot mount the node's folders")?;
    if settings.own_tun {
        copy_tun().context("cannot make a TUN device")?;
    }
    for (name, value) in &settings.sysctls {
        fs::write(Path::new("/proc/sys").join(name.replace('.', "/")), value)
            .with_context(|| format!("cannot set {name}"))?;
    }
    plug_in(&hub, &settings.lab)
        .context("cannot join lab, which needs macvlan (sudo modprobe macvlan)")?;
    if let Some(core) = settings.pin {
        let mut cores = CpuSet::new();
        cores.set(core)?;
        sched_setaffinity(Pid::this(), &cores)
            .with_context(|| format!("cannot pin to core {core}"))?;
    }
    Ok(listener.into())
}

fn plug_in(hub: &Netlink, lab: &Lab) -> anyhow::Result<()> {
    let (own, network) = (Netlink::open()?, File::open("/proc/self/ns/net")?);
    let mut link = LinkMessage::default();
    link.attributes = vec![
        LinkAttribute::IfName(LAB.into()),
        LinkAttribute::Link(lab.trunk),
        LinkAttribute::NetNsFd(network.as_raw_fd()),
        LinkAttribute::Address(lab.mac.into()),
        LinkAttribute::Mtu(lab.mtu),
        LinkAttribute::LinkInfo(vec![
            LinkInfo::Kind(InfoKind::MacVlan),
            LinkInfo::Data(InfoData::MacVlan(vec![InfoMacVlan::Mode(
                MacVlanMode::Bridge,
            )])),
        ]),
    ];
    hub.ask(RouteNetlinkMessage::NewLink(link), CREATE)?;
    for name in ["lo", LAB] {
        let mut link = LinkMessage::default();
        link.header.index = if_nametoindex(name)?;
        (link.header.flags, link.header.change_mask) = (LinkFlags::Up, LinkFlags::Up);
        own.ask(RouteNetlinkMessage::SetLink(link), NLM_F_ACK)?;
    }
    let mut address = AddressMessage::default();
    address.header.family = AddressFamily::Inet;
    address.header.index = if_nametoindex(LAB)?;
    address.header.prefix_len = lab.prefix_length;
    address.attributes = vec![AddressAttribute::Local(lab.address.into())];
    own.ask(RouteNetlinkMessage::NewAddress(address), CREATE)?;
    Ok(())
}

fn mount_own_files(settings: &Settings) -> anyhow::Result<()> {
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)?;
    // The hub's /proc leads to every other node's files, through /proc/PID/root.
    let plain = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    mount(Some("proc"), "/proc", Some("proc"), plain, NONE)?;
    // Opened first, since the mounts below may cover them.
    let own = (settings.folders.iter()).map(|(name, from)| (Path::new(ROOT).join(name), from));
    let shared = settings.shared.iter().map(|(to, from)| (to.clone(), from));
    let sources = own
        .chain(shared)
        .map(|(to, from)| Ok((to, File::open(from)?)));
    let sources = sources.collect::<std::io::Result<Vec<_>>>()?;
    cover(&settings.hidden, "mode=0")?;
    for shared in ["/run", "/dev/shm"].map(Path::new) {
        if shared.is_dir() {
            cover(shared, "mode=1777")?;
        }
    }
    for (target, source) in sources {
        if source.metadata()?.is_dir() {
            fs::create_dir_all(&target)?;
        }
        let from = format!("/proc/self/fd/{}", source.as_raw_fd());
        bind(from.as_ref(), &target)?;
        if settings.shared.contains_key(&target) {
            // A user namespace may not clear a flag that the host has set, so all are set.
            let flags = MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY | plain;
            mount(NONE, &target, NONE, flags, NONE)?;
        }
    }
    Ok(())
}

fn copy_tun() -> anyhow::Result<()> {
    let copy = Path::new("/run/tun");
    make_tun(copy)?;
    Ok(bind(copy, Path::new(TUN_DEVICE))?)
}

/// Makes a device file for the TUN driver, whose numbers are fixed.
pub fn make_tun(path: &Path) -> std::io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    Ok(mknod(
        path,
        SFlag::S_IFCHR,
        Mode::S_IRUSR | Mode::S_IWUSR,
        makedev(10, 200),
    )?)
}

/// Puts an empty file system over a folder.
fn cover(folder: &Path, options: &str) -> nix::Result<()> {
    let tmpfs = Some("tmpfs");
    mount(tmpfs, folder, tmpfs, MsFlags::empty(), Some(options))
}

fn bind(from: &Path, to: &Path) -> nix::Result<()> {
    mount(Some(from), to, NONE, MsFlags::MS_BIND, NONE)
}
