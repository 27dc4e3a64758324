//! `create`: hashes and signs a file or a folder under a fresh key.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use secbed_torrent_crypto::{Layout, SecretKey};
use secbed_torrent_protocol::metainfo::{File, Info, Kind, MAX_FILES};
use secbed_torrent_protocol::wire::BLOCK;
use secbed_torrent_protocol::{Magnet, Metainfo};
use sha1::{Digest, Sha1};
use walkdir::WalkDir;

use crate::progress::Progress;
use crate::storage::Files;

const USUAL_BLOCK: u64 = 64 << 10;
/// Blocks grow to keep their number, and so the torrent's size, below this.
const USUAL_BLOCKS: u64 = 1 << 15;
/// The number of blocks to aim for when the whole file is one generation, as in the paper.
const BLOCKS_OF_WHOLE: u64 = 256;

/// The arguments of `create`.
#[derive(clap::Args)]
pub struct Args {
    /// The file or folder
    pub path: PathBuf,
    /// Where to write the torrent. A file that is there is never replaced
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// What goes into the torrent besides the files.
    #[command(flatten)]
    pub options: Options,
}

/// A torrent's trackers, and how its files are cut into blocks and generations.
#[derive(clap::Args)]
pub struct Options {
    /// A tracker's announce URL: http://, https:// or udp://. May be repeated
    #[arg(long = "tracker", value_name = "URL")]
    trackers: Vec<String>,
    /// Let peers meet only through its trackers, and not hand the torrent to each other (BEP 27)
    #[arg(long, requires = "trackers")]
    private: bool,
    /// The size of a block, which is also a piece: a power of two from 16KiB to 4MiB
    /// [default: 64KiB, less for small files and more above 2GiB]
    #[arg(long, value_name = "SIZE", value_parser = block_size)]
    block: Option<u64>,
    /// The blocks that are coded together: 1 to 1024, or `whole` for the whole file
    #[arg(long, value_name = "BLOCKS", default_value = "32", value_parser = generation_size)]
    generation: Generation,
}

#[derive(Clone, Copy)]
enum Generation {
    Blocks(usize),
    Whole,
}

/// Writes the torrent. Its infohash goes to standard output, for scripts, and its link to the user.
pub fn run(args: &Args) -> anyhow::Result<()> {
    let torrent = create(args)?;
    println!("{}", hex::encode(torrent.infohash));
    if !torrent.info.is_private {
        eprintln!("{}", Magnet::of(&torrent));
    }
    Ok(())
}

/// Prints the magnet link of a torrent file.
pub fn print_link(path: &Path) -> anyhow::Result<()> {
    let torrent = crate::read_torrent(path)?;
    ensure!(
        !torrent.info.is_private,
        "{} is private, so peers do not hand it out; share the file itself",
        path.display()
    );
    println!("{}", Magnet::of(&torrent));
    Ok(())
}

/// Writes the torrent. The signing key is wiped before this returns.
pub fn create(Args { path, out, options }: &Args) -> anyhow::Result<Metainfo> {
    let (folder, files) = list(path).with_context(|| format!("cannot share {}", path.display()))?;
    let mut reader = Files::new(&folder, &files);
    if let Ok(out) = out.canonicalize() {
        let mut entries = reader.entries().iter();
        ensure!(
            !entries.any(|entry| entry.path.canonicalize().is_ok_and(|path| path == out)),
            "{} is among the files to share; choose another --out",
            out.display()
        );
    }
    // Each torrent has a fresh key, so the infohash of one that is replaced cannot be made again.
    ensure!(
        out.symlink_metadata().is_err(),
        "{} already exists; remove it, or choose another --out",
        out.display()
    );
    for url in &options.trackers {
        if let Err(error) = crate::trackers::parse_url(url) {
            tracing::warn!("secbed-torrent will pass over one of these trackers: {error:#}");
        }
    }
    let length: u64 = files.iter().map(|file| file.length).sum();
    let (piece_length, generation_size) = options.sizes(length)?;
    let layout = (length > 0).then(|| Info::layout(length, piece_length, generation_size));
    let mut key = layout.transpose()?.map(SecretKey::generate);

    let mut progress = Progress::new(0, length);
    let (mut hashes, mut buffer) = (Vec::new(), vec![0; piece_length]);
    for start in (0..length).step_by(piece_length) {
        let piece = &mut buffer[..(length - start).min(piece_length as u64) as usize];
        reader.read(start, piece)?;
        hashes.push(Sha1::digest(&piece).into());
        if let Some(key) = &mut key {
            key.sign_next(piece);
        }
        progress.show(start + piece.len() as u64, None);
    }
    let key = key.map(|key| Arc::new(key.publish()));
    let bytes = Info {
        files,
        piece_length,
        hashes,
        key,
        is_private: options.private,
    }
    .to_torrent(&options.trackers);
    let torrent =
        Metainfo::parse(&bytes).with_context(|| format!("cannot share {}", path.display()))?;
    if let Some(warning) = torrent.warnings.first() {
        anyhow::bail!("cannot share {}: {warning}", path.display());
    }
    secbed_runtime::files::create_public(out, &bytes)?;
    Ok(torrent)
}

impl Options {
    /// The block size and the generation size for `length` bytes.
    fn sizes(&self, length: u64) -> anyhow::Result<(usize, usize)> {
        let to_make = |blocks| length.div_ceil(blocks).next_power_of_two();
        let suitable = match self.generation {
            Generation::Whole => to_make(BLOCKS_OF_WHOLE),
            Generation::Blocks(_) => to_make(BLOCKS_OF_WHOLE)
                .min(USUAL_BLOCK)
                .max(to_make(USUAL_BLOCKS)),
        };
        let block = self
            .block
            .unwrap_or(suitable.clamp(BLOCK as u64, Layout::MAX_BLOCK_SIZE as u64));
        let generation = match self.generation {
            Generation::Blocks(blocks) => blocks,
            Generation::Whole => length.div_ceil(block) as usize,
        };
        ensure!(
            generation <= Layout::MAX_GENERATION_SIZE,
            "the whole file is {generation} blocks, and a generation holds at most {}; raise --block or lower --generation",
            Layout::MAX_GENERATION_SIZE
        );
        Ok((block as usize, generation))
    }
}

/// The folder that holds `path`, and the regular files at or under `path`. Links are followed.
fn list(path: &Path) -> anyhow::Result<(PathBuf, Vec<File>)> {
    let root = match path.file_name() {
        Some(_) => std::path::absolute(path)?,
        None => path.canonicalize()?,
    };
    let folder = root.parent().context("it has no name")?;
    let mut files = Vec::new();
    for entry in WalkDir::new(&root).follow_links(true).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            ensure!(
                files.len() < MAX_FILES,
                "it has more than {MAX_FILES} files"
            );
            let names = entry.path().strip_prefix(folder)?.iter();
            let path = names.map(|name| name.as_bytes().to_vec()).collect();
            files.push(File {
                path,
                length: entry.metadata()?.len(),
                kind: Kind::Regular,
            });
        }
    }
    ensure!(!files.is_empty(), "it holds no regular file");
    Ok((folder.to_owned(), files))
}

fn block_size(text: &str) -> anyhow::Result<u64> {
    let size = secbed_runtime::quantities::size(text)?;
    let allowed = BLOCK as u64..=Layout::MAX_BLOCK_SIZE as u64;
    ensure!(
        size.is_power_of_two() && allowed.contains(&size),
        "that is {size} bytes; use a power of two from 16KiB to 4MiB, such as 64KiB"
    );
    Ok(size)
}

fn generation_size(text: &str) -> anyhow::Result<Generation> {
    match text.parse() {
        Ok(blocks @ 1..=Layout::MAX_GENERATION_SIZE) => Ok(Generation::Blocks(blocks)),
        _ if text == "whole" => Ok(Generation::Whole),
        _ => anyhow::bail!("use 1 to {}, or whole", Layout::MAX_GENERATION_SIZE),
    }
}
