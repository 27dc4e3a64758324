"""Lists the commands, and turns errors and signals into exit statuses."""

import gc
import signal
import sys
import traceback
from typing import Annotated

import typer

from secbed import __version__
from secbed.cli import artifacts, deployments, experiments, live, machine, scenarios, studies, terminal
from secbed.common.errors import EnvironmentFailure, SecbedError

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    epilog="Exit status: 0 all expectations held, 1 one failed, 2 bad input, 3 the environment failed.",
)


# In the order of `secbed --help`.
app.command("list")(scenarios.list_)
app.command("check")(scenarios.check)
app.command("import")(scenarios.import_)
app.command("compose")(scenarios.compose_)
app.command("deploy")(deployments.deploy)
app.command("up")(live.up)
app.command("soak")(studies.soak)
app.command("run")(experiments.run)
app.command("search")(studies.search)
app.command("build")(machine.build)
app.command("down")(live.down)
app.command("status")(live.status)
app.command("logs")(live.logs)
app.command("exec", context_settings={"allow_interspersed_args": False})(live.exec_)
app.command("link")(live.link)
app.command("new")(scenarios.new)
app.command("report")(experiments.report)
app.command("replay")(experiments.replay)
app.command("compare")(experiments.compare)
app.command("pack")(artifacts.pack)
app.command("verify")(artifacts.verify)
app.command("rerun")(artifacts.rerun)
app.command("reproduce")(studies.reproduce)
app.command("bench")(studies.bench)
app.command("publish")(studies.publish)
app.command("doctor")(machine.doctor)


@app.callback(invoke_without_command=True)
def root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """A testbed for the security protocols of decentralised networks."""
    if version:
        print(f"secbed {__version__}")
        raise typer.Exit


def main() -> None:
    # Make these signals clean up as Ctrl-C does. A shell starts background jobs with SIGINT ignored, and
    # nohup does the same with SIGHUP.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    # A large plan is many objects and little garbage, so frequent collections would cost more than the work.
    gc.set_threshold(100_000)
    try:
        app(prog_name="secbed")
    except SecbedError as error:
        terminal.say(f"error: {error}", "red", stderr=True)
        sys.exit(error.status)
    except OSError as error:
        terminal.say(f"error: {error}", "red", stderr=True)
        sys.exit(EnvironmentFailure.status)
    except Exception:
        # Python would exit with 1, which here means that an expectation failed.
        traceback.print_exc()
        sys.exit(EnvironmentFailure.status)
