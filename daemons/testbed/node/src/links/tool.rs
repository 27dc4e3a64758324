//! Runs batches of `ip`, `tc` and `nft` commands, and names what a failing kernel may lack.

use std::fs::File;
use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use nix::sys::memfd::{MFdFlags, memfd_create};

/// Commands that are gathered, since starting a tool costs more than most of its work.
#[derive(Default)]
pub struct Scripts {
    pub ip: String,
    pub tc: String,
    pub nft: String,
}

impl Scripts {
    /// Links open last, when they have their shape.
    pub fn run(&self) -> anyhow::Result<()> {
        tc(&self.tc)?;
        ip(&self.ip)?;
        nft(&self.nft)
    }
}

pub fn ip(script: &str) -> anyhow::Result<()> {
    let needs = "policy routing (CONFIG_IP_MULTIPLE_TABLES)";
    run("ip", &["-batch", "-"], script, "iproute2", needs)
}

pub fn ip_json(command: &str) -> anyhow::Result<Vec<u8>> {
    let mut ip = Command::new(crate::companion("ip"));
    let output = ip
        .args(["-4", "-json", "-Numeric"])
        .args(command.split(' '))
        .output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "ip failed: {}", said.trim());
    Ok(output.stdout)
}

fn tc(script: &str) -> anyhow::Result<()> {
    let needs = "HTB and u32 (sudo modprobe -a sch_htb cls_u32)";
    run("tc", &["-batch", "-"], script, "iproute2", needs)
}

fn nft(script: &str) -> anyhow::Result<()> {
    let needs = "nftables (sudo modprobe nf_tables)";
    run("nft", &["-f", "-"], script, "nftables", needs)
}

fn run(
    program: &str,
    args: &[&str],
    script: &str,
    package: &str,
    needs: &str,
) -> anyhow::Result<()> {
    if script.is_empty() {
        return Ok(());
    }
    // A file, so that a long script and many warnings cannot block each other.
    let mut input = File::from(memfd_create("script", MFdFlags::MFD_CLOEXEC)?);
    input.write_all(script.as_bytes())?;
    input.rewind()?;
    let output = Command::new(crate::companion(program))
        .args(args)
        .stdin(input)
        .stdout(Stdio::null())
        .output()
        .with_context(|| {
            format!("cannot run {program}; install it with: sudo apt-get install {package}")
        })?;
    ensure!(
        output.status.success(),
        "{program} failed: {}\nLinks need NET_ADMIN and a kernel with {needs}. On WSL2, run: wsl --update",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}
