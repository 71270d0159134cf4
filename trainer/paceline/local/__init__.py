"""Training in this process, with no server."""

import logging
import os
import re
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from paceline.local.halving import halve
from paceline.plan import Resources, plan_run
from paceline.spec import AnySpec, Problem, Report, Result, SpecError, Status, load_spec
from paceline.spec.events import Event, Notice
from paceline.spec.forks import changes
from paceline.spec.sweeps import Rung
from paceline.storage.event_files import EventFile, require_tensorboard
from paceline.storage.run_folder import RunFolder

logger = logging.getLogger("paceline")

SpecSource = AnySpec | Mapping[str, Any] | str | Path
Folder = str | os.PathLike[str] | None
TENSORBOARD = "tensorboard"
_MAY_CHANGE_ON_RESUME = {"name", "code", "stop", "checkpoint", "evaluation", "compile", "device", "threads"}


class LocalResult(Result):
    folder: Path


class LocalRun(NamedTuple):
    """A run that has passed every check."""

    spec: AnySpec
    plan: Resources
    folder: RunFolder
    resume: bool
    tensorboard: bool

    def train(self, on_event: Callable[[Event], None], pause_at: Rung | None = None) -> LocalResult:
        """Train until the stop. Ctrl-C or SIGTERM takes a checkpoint and pauses; a second one stops at once.

        An error in `on_event` pauses the run too, and is then raised.
        """
        from paceline.runner import run  # Only now, so that bad input is refused without waiting for torch.

        with _interruptible() as interrupt, self.folder.locked():
            _check_folder(self.spec, self.folder, self.resume)  # Again: another process may have been quicker.
            newest = next(reversed(self.folder.checkpoints()), None)
            if self.resume and not (newest or pause_at):
                on_event(Notice(message=f"{self.folder.path} has no checkpoint, so the run starts afresh."))
            error = None
            with closing(run(self.spec, self.folder, newest, interrupt, self.plan, pause_at)) as events:
                for event in self._with_event_file(events) if self.tensorboard else events:
                    try:
                        if not (error or isinstance(event, Result)):
                            on_event(event)
                    except Exception as raised:
                        error = raised
                        interrupt.set()
        if error:
            error.add_note(f"The run stopped at a checkpoint in {self.folder.path}.")
            raise error
        assert isinstance(event, Result)
        return LocalResult(**dict(event), folder=self.folder.path)

    def _with_event_file(self, events: Iterator[Event]) -> Iterator[Event]:
        file = EventFile(self.folder.path / TENSORBOARD)
        for event in events:
            # By its first report or its end, the run has dropped whatever came after its checkpoint.
            if isinstance(event, Report | Result) and not file.started:
                file.start(list(self.folder.reports()))
            elif isinstance(event, Report):
                file.add(event)
            yield event


@contextmanager
def _interruptible() -> Iterator[threading.Event]:
    interrupt, trainer = threading.Event(), os.getpid()

    def handle(number: int, _: object) -> None:
        if os.getpid() != trainer:  # An env's forked child: it outlives Ctrl-C for the checkpoint, but not terminate().
            if number == signal.SIGTERM:
                os._exit(128 + number)
            return
        if interrupt.is_set():
            raise KeyboardInterrupt
        interrupt.set()

    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, handle) for number in signals}
    try:
        yield interrupt
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


def _slug(name: str) -> str:
    return re.sub(r"[^\w=]+", "-", name, flags=re.ASCII).strip("-")[:80] or "run"


def _new_folder(name: str) -> Path:
    stem = f"{_slug(name)}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in count(1):
        path = Path("runs") / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return path


def _check_folder(spec: AnySpec, folder: RunFolder, resume: bool) -> None:
    if not folder.taken():
        return
    if not resume:
        raise SpecError.at("out", f"{folder.path} already holds a run. Resume it, or choose another folder.")
    if (saved := folder.spec()) is None:
        if any(folder.path.glob("[!.]*.json*")) or folder.checkpoints():
            raise SpecError.at("out", f"{folder.path} has no run.json, so it is not a run that can be resumed.")
        return
    old, new = saved.document(), spec.document()
    keys = ["algorithm"] if saved.algorithm != spec.algorithm else [k for k in new if k not in _MAY_CHANGE_ON_RESUME]
    if problems := [
        Problem(path, f"was {before} when the run began, and cannot become {after} on resume.")
        for key in keys
        for path, before, after in changes(old.get(key), new[key], key)
    ]:
        raise SpecError(*problems)


def prepare(spec: AnySpec, out: Folder, resume: bool, tensorboard: bool = False) -> list[LocalRun]:
    """Check every run of a spec, and give each a folder: `out` for a single run, or else one inside it."""
    if resume and out is None:
        raise SpecError.at("out", "is needed to resume: name the run's folder.")
    if tensorboard:
        require_tensorboard()
    specs = spec.runs()
    plans = [plan_run(one) for one in specs]
    for one, plan in zip(specs, plans, strict=True):
        if one.device == "cuda":
            from paceline.runner import choose_device

            choose_device(one, plan)
    try:
        root = _new_folder(spec.name) if out is None else Path(out).expanduser()
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SpecError.at("out", f"cannot make the folder {error.filename}: {error.strerror}.") from None
    names = [f"{i}-{_slug(one.name.removeprefix(spec.name[:100]))}" for i, one in enumerate(specs)]
    folders = [RunFolder(root / name) for name in names] if len(specs) > 1 else [RunFolder(root)]
    for one, folder in zip(specs, folders, strict=True):
        _check_folder(one, folder, resume)
    # An event file that was begun is kept up, or it would go on showing reports that a resume has dropped.
    return [
        LocalRun(one, plan, folder, resume, tensorboard or (resume and (folder.path / TENSORBOARD).is_dir()))
        for one, plan, folder in zip(specs, plans, folders, strict=True)
    ]


def train_in_turn(
    spec: AnySpec,
    runs: list[LocalRun],
    train: Callable[[LocalRun, Rung | None], LocalResult],
    notify: Callable[[Notice], object],
) -> Iterator[LocalResult]:
    """Yield each run's result, after any successive halving. One that is paused was interrupted, and is the last."""
    resumed = [run._replace(resume=True) for run in runs]
    ended = halve(spec, [run.folder for run in runs], lambda i, rung: train(resumed[i], rung), notify)
    paused = [i for i, result in ended.items() if result.status is Status.PAUSED]
    for i in paused or range(len(runs)):
        folder = runs[i].folder
        result = ended.get(i) or train(resumed[i] if spec.search.halving and folder.taken() else runs[i], None)
        yield LocalResult(**dict(result) | {"folder": folder.path})
        if result.status is Status.PAUSED:
            return


def train_all(
    spec: SpecSource,
    out: Folder = None,
    resume: bool = False,
    on_event: Callable[[Event], object] | None = None,
    *,
    on_report: Callable[[Report], object] | None = None,
    tensorboard: bool = False,
) -> list[LocalResult]:
    """Train each seed and each point of a sweep in turn, as `train` does one."""

    def handle(event: Event) -> None:
        if isinstance(event, Notice):
            logger.warning(event.message)
        if on_report and isinstance(event, Report):
            on_report(event)
        if on_event:
            on_event(event)

    spec, results = load_spec(spec), []
    runs = prepare(spec, out, resume, tensorboard)
    for result in train_in_turn(spec, runs, lambda run, rung: run.train(handle, rung), handle):
        results.append(result)
        if result.status is Status.PAUSED:
            raise KeyboardInterrupt(f"Paused at a checkpoint in {result.folder}.")
        if result.status is Status.FAILED:
            logger.error("The run in %s failed: %s", result.folder, result.reason)
    return results


def train(
    spec: SpecSource,
    out: Folder = None,
    resume: bool = False,
    on_event: Callable[[Event], object] | None = None,
    *,
    on_report: Callable[[Report], object] | None = None,
    tensorboard: bool = False,
) -> LocalResult:
    """Train one run into `out`, or into a new folder under `runs/`.

    A bad spec raises `SpecError` before anything starts. A run that fails is logged, and its result says why.
    `resume` goes on from the newest checkpoint in `out`, also past an earlier stop.
    `on_report` is given each report as it is made, and `on_event` also phases, checkpoints and buffer statistics.
    `tensorboard` writes event files into the run's folder.
    """
    spec = load_spec(spec)
    if (runs := len(spec.runs())) > 1:
        raise SpecError.at("sweep" if spec.sweep else "seeds", f"makes {runs} runs. Use paceline.train_all for them.")
    return train_all(spec, out, resume, on_event, on_report=on_report, tensorboard=tensorboard)[0]
