"""What `davit debug` adds to gdb: stops at reports, steps that keep to one work-item, and the command `work-item`."""

import contextlib
from collections.abc import Callable, Iterator

import gdb

Id = tuple[int, ...]


def frames() -> Iterator[gdb.Frame]:
    frame = gdb.newest_frame()
    while frame is not None:
        yield frame
        frame = frame.older()


def is_ours(place: gdb.Symtab_and_line) -> bool:
    return place.symtab is not None and (place.symtab.producer or "").startswith("Davit")


def in_kernel(frame: gdb.Frame) -> bool:
    return is_ours(frame.find_sal())


def read(frame: gdb.Frame, name: str) -> Id:
    """An array of the kernel's, which is empty outside code that can be stepped through."""
    with contextlib.suppress(ValueError, RuntimeError):
        if in_kernel(frame):
            array = frame.read_var(name)
            return tuple(int(array[index]) for index in range(array.type.range()[1] + 1))
    return ()


def depth() -> int:
    return sum(in_kernel(frame) for frame in frames())


def show(wanted: Id) -> bool:
    """Has every frame show the private memory of another work-item of the group, if that still has any."""
    selected, is_shown = gdb.selected_frame(), False
    for level in [frame.level() for frame in frames() if read(frame, "__global_id")]:
        is_shown = show_in(level, wanted)
    next(frame for frame in frames() if frame == selected).select()
    return is_shown


def show_in(level: int, wanted: Id) -> bool:
    def frame() -> gdb.Frame:
        return list(frames())[level]

    own, local, size = (read(frame(), name) for name in ("__global_id", "__local_id", "__local_size"))
    place = [there - here + offset for there, here, offset in zip(wanted, own, local, strict=True)]
    if not all(0 <= at < extent for at, extent in zip(place, size, strict=True)):
        return False
    linear = place[0] + size[0] * (place[1] + size[1] * place[2])
    before, copies = (int(frame().read_var(name)) for name in ("__private_copy", "__private_copies"))
    for copy in (linear % copies, before):
        gdb.selected_inferior().write_memory(frame().read_var("__private_copy").address, copy.to_bytes(4, "little"))
        if read(frame(), "__global_id") == wanted:
            return True
    return False


class Halt(gdb.Breakpoint):
    """A breakpoint of this script's, for the current thread and until the next stop."""

    def __init__(self, address: int, is_due: Callable[[], bool]) -> None:
        super().__init__(f"*{address:#x}", internal=True)
        self.is_due, self.silent, self.own_thread = is_due, True, gdb.selected_thread()
        halts.append(self)

    def stop(self) -> bool:
        return gdb.selected_thread() == self.own_thread and self.is_due()


class Report(gdb.Breakpoint):
    """The driver is about to report something. It goes on until it is back in the kernel."""

    def stop(self) -> bool:
        frame = gdb.newest_frame()
        names = ("x0", "x1") if "aarch64" in frame.architecture().name() else ("rdi", "rsi")
        text, address = (int(frame.read_register(name)) for name in names)
        memory, sentence = gdb.selected_inferior(), b""
        while byte := bytes(memory.read_memory(text + len(sentence), 1)).strip(b"\0"):
            sentence += byte
        culprit = tuple(int.from_bytes(memory.read_memory(address + 8 * dim, 8), "little") for dim in range(3))
        gdb.write(f"\ndavit: {sentence.decode(errors='replace')}\n")
        kernel = next(filter(in_kernel, frames()), None)
        if kernel is not None:
            Halt(kernel.pc(), lambda: True)
            culprits.append(culprit)
        return kernel is None


halts: list[Halt] = []
culprits: list[Id] = []
reports: list[Report] = []


def on_stop(event: gdb.StopEvent | gdb.ExitedEvent) -> None:
    hit = getattr(event, "breakpoints", [])
    if any(isinstance(it, Halt) for it in hit):
        if culprits and not show(culprits[-1]) and read(gdb.newest_frame(), "__global_id"):
            gdb.write("davit: that work-item's variables are gone; these are another's\n")
        if all(isinstance(it, Halt) for it in hit):
            gdb.execute("frame")
    culprits.clear()
    while halts:
        halts.pop().delete()


def on_library(_event: gdb.NewObjFileEvent) -> None:
    """Waits for the driver, since gdb would ask about a breakpoint on a function that it does not know."""
    if not reports:
        with contextlib.suppress(gdb.error):
            gdb.decode_line("davit_report")
            reports.append(Report("davit_report", internal=True))


# gdb disables a breakpoint whose code has gone, as happens when a program is released or run again. These are the
# enabled ones in kernels, and those that have been lost so.
live: set[gdb.Breakpoint] = set()
lost: set[gdb.Breakpoint] = set()


def has_code(it: gdb.Breakpoint) -> bool:
    locations = getattr(it, "locations", []) if it.is_valid() and it.visible else []
    return any(is_ours(gdb.find_pc_line(location.address)) for location in locations)


def on_breakpoint(changed: gdb.Breakpoint) -> None:
    if changed.enabled and has_code(changed):
        live.add(changed)
    elif not changed.enabled and changed in live:
        live.remove(changed)
        if not has_code(changed):
            lost.add(changed)


def on_code(_event: gdb.NewObjFileEvent) -> None:
    for it in list(filter(has_code, lost)):
        lost.remove(it)
        it.enabled = True


def hits() -> int:
    return sum(it.hit_count for it in gdb.breakpoints())


class Follower:
    """At a barrier, or in lockstep, other work-items have their turns before this one's next statement."""

    def __init__(self, command: str) -> None:
        frame = gdb.newest_frame()
        self.item, self.stops, self.hits = read(frame, "__global_id"), read(frame, "__stops"), hits()
        self.deepest = {"step": float("inf"), "next": depth(), "finish": depth() - 1}[command]
        if not self.item or int(frame.read_var("__private_copies")) == 1:
            self.item = ()
            return
        # The first frame that has a library is the driver's, to which the group returns.
        self.end = next((it.pc() for it in frames() if gdb.solib_name(it.pc())), None)

    def is_due(self) -> bool:
        return read(gdb.newest_frame(), "__global_id") == self.item and depth() <= self.deepest

    def has_ended(self) -> bool:
        gdb.write(f"davit: work-item {self.item} has finished, and so has its group\n")
        return True

    def catch_up(self) -> None:
        frame = gdb.newest_frame()
        if not self.item or self.end is None or hits() != self.hits or gdb.solib_name(frame.pc()):
            return
        if read(frame, "__global_id") != self.item:
            for address in self.stops:
                Halt(address, self.is_due)
            Halt(self.end, self.has_ended)
            gdb.execute("continue")


followers: list[Follower] = []


def before_step(command: str) -> None:
    followers.clear()
    with contextlib.suppress(gdb.error):
        followers.append(Follower(command))


def after_step() -> None:
    if followers and gdb.selected_thread() is not None:
        followers.pop().catch_up()


class WorkItem(gdb.Command):
    """Show which work-item this is, or look at another one of its group.
    Usage: work-item [X [Y [Z]]]
    The numbers are a global id. Only the variables change: the line is still that of the work-item that has stopped."""

    def invoke(self, argument: str, _from_terminal: bool) -> None:
        if not gdb.selected_thread() or not read(gdb.selected_frame(), "__global_id"):
            raise gdb.GdbError("This frame is not in a kernel that can be stepped through.")
        wanted = tuple(int(gdb.parse_and_eval(word)) for word in gdb.string_to_argv(argument))
        if wanted and not show((*wanted, 0, 0)[:3]):
            raise gdb.GdbError("That work-item has no variables now: it is not waiting in this group.")
        names = ("global_id", "local_id", "group_id")
        gdb.write(", ".join(f"{name} {read(gdb.selected_frame(), '__' + name)}" for name in names) + "\n")


WorkItem("work-item", gdb.COMMAND_STACK)
gdb.events.stop.connect(on_stop)
gdb.events.exited.connect(on_stop)
gdb.events.new_objfile.connect(on_library)
gdb.events.new_objfile.connect(on_code)
gdb.events.breakpoint_created.connect(on_breakpoint)
gdb.events.breakpoint_modified.connect(on_breakpoint)
for stepping in ("step", "next", "finish"):
    gdb.execute(f"define hook-{stepping}\npython before_step('{stepping}')\nend")
gdb.execute("define hook-stop\npython after_step()\nend")
gdb.write("davit: `break KERNEL`, then `run`. `work-item` says which one has stopped.\n")
