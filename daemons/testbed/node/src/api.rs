//! The HTTP API on `control`.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, anyhow};
use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use secbed_runtime::lock;
use serde::{Deserialize, Serialize};

use crate::calibration::{Arrival, Calibrator, Train};
use crate::capture::{Capture, Frames};
use crate::folders::{self, PublicFiles};
use crate::links::{self, Change, Fired, Interfaces, Links, Schedule, Topology};
use crate::metrics::{self, Watch};
use crate::programs::{Command, Fault, ProgramSpec, Status, Supervisor};
use crate::readings::{Readings, Resources};
use crate::samples::{Batch, Collector};
use crate::token::Token;

/// Of the API on `control`, and of calibration on `lab`.
const PORT: u16 = 7000;
const MAX_REQUEST_LEN: usize = 256 << 20;
const TOKEN_INTERVAL: Duration = Duration::from_secs(1);

pub fn router(node: Arc<Node>) -> Router {
    Router::new()
        .route("/attach", post(attach))
        .route("/clock", post(async || Json(secbed_runtime::unix_time())))
        .route("/links", post(configure_links))
        .route("/links/change", post(change_links))
        .route("/routes", post(routes))
        .route("/calibration/send", post(send_train))
        .route("/calibration/take", post(take_arrivals))
        .route("/setup", post(setup))
        .route("/programs", post(start_programs))
        .route("/links/schedule", post(schedule_links))
        .route("/actions/{program}/{name}", post(act))
        .route("/command", post(run_command))
        .route("/fault", post(fault))
        .route("/poll", post(poll))
        .route("/resources", post(resources))
        .route("/reset", post(reset))
        .route("/metrics", get(scrape))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_LEN))
        .layer(middleware::from_fn_with_state(node.clone(), authorize))
        .with_state(node)
}

pub struct Node {
    token: Token,
    /// The token's digest when the links were installed, which can be done only once.
    owner: OnceLock<Option<String>>,
    programs: Supervisor,
    samples: Collector,
    capture: Capture,
    attachment: Mutex<Option<Arc<Attachment>>>,
    links: Mutex<Option<Arc<Links>>>,
    calibrator: Mutex<Option<Arc<Calibrator>>>,
    watches: Mutex<Vec<Watch>>,
}

impl Node {
    pub fn new(token: Token) -> anyhow::Result<Arc<Self>> {
        let programs = Supervisor::new()?;
        folders::create(programs.user())?;
        let node = Arc::new(Self {
            token,
            owner: OnceLock::new(),
            samples: Collector::new(programs.user())?,
            programs,
            capture: Capture::default(),
            attachment: Mutex::default(),
            links: Mutex::default(),
            calibrator: Mutex::default(),
            watches: Mutex::default(),
        });
        let collecting = node.clone();
        tokio::spawn(async move { collecting.samples.run().await });
        Ok(node)
    }

    /// Completes when a new conductor has replaced the one that set this node up.
    ///
    /// The firewall may well shut the new one out, so it cannot be left to ask.
    pub async fn orphaned(&self) {
        if let Token::Fixed(_) = self.token {
            return std::future::pending().await;
        }
        loop {
            tokio::time::sleep(TOKEN_INTERVAL).await;
            if let (Some(Some(owner)), Some(now)) = (self.owner.get(), self.token.digest())
                && *owner != now
            {
                return;
            }
        }
    }

    fn attachment(&self) -> anyhow::Result<Arc<Attachment>> {
        lock(&self.attachment).clone().context("not attached yet")
    }

    fn links(&self) -> anyhow::Result<Arc<Links>> {
        lock(&self.links).clone().context("no links yet")
    }

    fn calibrator(&self) -> anyhow::Result<Arc<Calibrator>> {
        lock(&self.calibrator).clone().context("not calibrating")
    }

    fn readings(&self) -> anyhow::Result<Readings> {
        let lab = &self.attachment()?.interfaces.lab;
        let links = self.links()?;
        Readings::take(lab, links.outer, self.programs.usage(), links.counters()?)
    }
}

type Shared = State<Arc<Node>>;
type Reply<T = ()> = Result<Json<T>, Failure>;

struct Failure(anyhow::Error);

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (StatusCode::INTERNAL_SERVER_ERROR, format!("{:#}", self.0)).into_response()
    }
}

async fn authorize(State(node): Shared, request: Request, next: Next) -> Response {
    let offered = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "))
        .unwrap_or_default();
    let may_scrape = || {
        node.attachment()
            .is_ok_and(|a| a.scrape_token.accepts(offered))
    };
    if (request.uri().path() == "/metrics" && may_scrape()) || node.token.accepts(offered) {
        return next.run(request).await;
    }
    StatusCode::UNAUTHORIZED.into_response()
}

#[derive(Deserialize)]
struct Attach {
    /// Where the conductor found a container. It tells `control` from `lab`, which is all that a block's node has.
    control: Option<Ipv4Addr>,
    scrape_token_digest: String,
}

struct Attachment {
    interfaces: Interfaces,
    scrape_token: Token,
}

async fn attach(State(node): Shared, Json(attach): Json<Attach>) -> Reply<Interfaces> {
    if node.owner.get().is_some() {
        return Err(anyhow!("it belongs to an earlier run").into());
    }
    let interfaces = Interfaces::find(attach.control)?;
    *lock(&node.attachment) = Some(Arc::new(Attachment {
        interfaces: interfaces.clone(),
        scrape_token: Token::Fixed(attach.scrape_token_digest),
    }));
    Ok(Json(interfaces))
}

async fn configure_links(State(node): Shared, Json(topology): Json<Topology>) -> Reply {
    if node.owner.set(node.token.digest()).is_err() {
        return Err(anyhow!("it belongs to an earlier run").into());
    }
    let interfaces = node.attachment()?.interfaces.clone();
    let address = SocketAddr::from((interfaces.address, PORT));
    let links =
        links::off_thread(move || Links::install(interfaces, topology, address.port())).await?;
    *lock(&node.links) = Some(links);
    let calibrator = Calibrator::bind(address).await?;
    *lock(&node.calibrator) = Some(Arc::new(calibrator));
    Ok(Json(()))
}

async fn change_links(State(node): Shared, Json(change): Json<Change>) -> Reply {
    let links = node.links()?;
    Ok(Json(
        links::off_thread(move || links.change(&change)).await?,
    ))
}

async fn schedule_links(State(node): Shared, Json(schedule): Json<Schedule>) -> Reply {
    Ok(Json(node.links()?.schedule(schedule)?))
}

async fn routes() -> Reply<BTreeMap<Ipv4Addr, Ipv4Addr>> {
    Ok(Json(links::off_thread(links::next_hops).await?))
}

async fn send_train(State(node): Shared, Json(train): Json<Train>) -> Reply {
    Ok(Json(node.calibrator()?.send(train).await?))
}

async fn take_arrivals(State(node): Shared) -> Reply<Vec<Arrival>> {
    Ok(Json(node.calibrator()?.take()))
}

async fn setup(State(node): Shared, Json(commands): Json<Vec<Command>>) -> Reply<PublicFiles> {
    for command in &commands {
        node.programs.run("setup", command).await?;
    }
    Ok(Json(folders::read_public()?))
}

#[derive(Deserialize)]
struct Start {
    programs: Vec<ProgramSpec>,
    /// Empty in a block, whose hub lays them out once for all.
    peers: BTreeMap<String, PublicFiles>,
    watches: Vec<Watch>,
    /// The hardware addresses of the peers whose frames to keep.
    capture: Vec<String>,
}

async fn start_programs(State(node): Shared, Json(start): Json<Start>) -> Reply {
    // No program may ever see the networks without their firewall.
    let outer = node.links()?.outer;
    lock(&node.calibrator).take();
    *lock(&node.watches) = start.watches;
    if !start.capture.is_empty() {
        let lab = &node.attachment()?.interfaces.lab;
        node.capture.start(lab, outer, &start.capture)?;
    }
    folders::write_peers(&start.peers)?;
    Ok(Json(node.programs.start(start.programs).await?))
}

/// Gives the time at which the action began, as does a command.
async fn act(
    State(node): Shared,
    Path((program, name)): Path<(String, String)>,
    call: Bytes,
) -> Reply<f64> {
    let began = secbed_runtime::unix_time();
    node.programs.act(&program, &name, call).await?;
    Ok(Json(began))
}

async fn run_command(State(node): Shared, Json(command): Json<Command>) -> Reply<f64> {
    let began = secbed_runtime::unix_time();
    node.programs.run("action", &command).await?;
    Ok(Json(began))
}

async fn fault(State(node): Shared, Json(fault): Json<Fault>) -> Reply<f64> {
    Ok(Json(node.programs.fault(fault).await?))
}

#[derive(Serialize)]
struct Poll {
    at: f64,
    #[serde(flatten)]
    batch: Batch,
    #[serde(flatten)]
    status: Status,
    fired: Vec<Fired>,
    captured: Frames,
    readings: Readings,
    watched: BTreeMap<String, f64>,
}

async fn poll(State(node): Shared) -> Reply<Poll> {
    let watching = !lock(&node.watches).is_empty();
    let text = match watching {
        true => node.programs.metrics().await,
        false => String::new(),
    };
    let watched = lock(&node.watches)
        .iter()
        .filter_map(|watch| Some((watch.series.clone(), watch.read(&text)?)))
        .collect();
    Ok(Json(Poll {
        at: secbed_runtime::unix_time(),
        readings: node.readings()?,
        fired: node.links()?.take_fired()?,
        captured: node.capture.take(),
        batch: node.samples.take(),
        status: node.programs.status(),
        watched,
    }))
}

async fn resources(State(node): Shared) -> Reply<Resources> {
    let usage = node.programs.usage();
    Ok(Json(
        links::off_thread(move || Resources::take(usage)).await?,
    ))
}

/// Back to before the setup. The links stay.
async fn reset(State(node): Shared) -> Reply {
    node.programs.reset().await;
    node.samples.take();
    Ok(Json(folders::create(node.programs.user())?))
}

async fn scrape(State(node): Shared) -> Result<String, Failure> {
    let own = metrics::render(&node.readings()?).context("cannot render metrics")?;
    Ok(own + &node.programs.metrics().await)
}
