"""Recording a profile, and the reports made from it."""
import html
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import DAGMILL, bitcode, run
from support.samples import HEADER, TARGET, function, object_of, sample

GIANT = "giant</script><b>;\\1B\\22"


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("profile")
    module = sample(path / "m.ll", 400)
    module.write_text(module.read_text() + function(GIANT, 20000))
    run(DAGMILL, "-j3", "m.ll", "--profile=p.json", cwd=path)
    return path


def exported(folder: Path, flag: str, profile: str = "p.json") -> str:
    return str(run(DAGMILL, "report", profile, flag, "-", cwd=folder).stdout)


def made_up(path: Path, tasks: list[list[int]], functions: list[list] = []) -> Path:
    """A profile in the first version of the format, with known times."""
    path.write_text(json.dumps({
        "dagmill_profile": 1, "threads": 1, "wall_time": 1, "cpu_time": 1, "modules": [["m"]], "counts": [],
        "phases": "decode lower combine loops legalize prepare select refine allocate layout emit".split(),
        "task_kinds": ["index", "compile", "commit", "finish"], "tasks": tasks, "functions": functions}))
    return path


@pytest.mark.threads
def test_recording_changes_nothing_and_misses_nothing(folder: Path) -> None:
    profile = json.loads((folder / "p.json").read_text())
    assert (folder / "m.o").read_bytes() == object_of(folder / "m.ll")
    assert len({record[0] for record in profile["functions"]}) == 401
    assert next(record[6] for record in profile["functions"] if record[0] == "f0") == 23
    assert all(tried >= fired for _, _, tried, fired in profile["counts"] if tried)


def test_the_giant_comes_first_and_stays_text(folder: Path) -> None:
    text = run(DAGMILL, "report", folder / "p.json").stdout
    assert re.findall(r"giant|\bf\d+", text)[0] == "giant" and "\x1b" not in text
    assert re.search(r"slowest function takes .*: giant", text)


def test_the_trace_nests_on_a_track_for_each_worker(folder: Path) -> None:
    events = json.loads(exported(folder, "--trace"))["traceEvents"]
    assert sum(event["name"] == "thread_name" for event in events) == 3
    spans = [event for event in events if event["ph"] == "X"]
    tasks = [span for span in spans if span["cat"] == "task"]
    assert sum(span["cat"] == "function" for span in spans) == 401
    for span in spans[::40]:
        assert any(task["tid"] == span["tid"] and task["ts"] <= span["ts"]
                   and span["ts"] + span["dur"] <= task["ts"] + task["dur"] + 0.002 for task in tasks)


def test_folded_stacks_add_up_to_the_tasks(folder: Path) -> None:
    lines = exported(folder, "--folded").splitlines()
    times = json.loads((folder / "p.json").read_text())["task_times"]
    assert all(line.count(";") in (1, 2, 3) for line in lines)
    assert sum(int(line.rsplit(" ", 1)[1]) for line in lines) == sum(times)


def test_the_replay_of_known_tasks(tmp_path: Path) -> None:
    """10 ms of index, then eight batches of 10 ms: 90 ms alone, 50 on two threads, 30 on four, and never under 20."""
    tasks = [[0, 0, 0, 0, 0, 10**7, 0], *([1, 0, 0, batch, 0, 10**7, 0] for batch in range(8))]
    text = run(DAGMILL, "report", made_up(tmp_path / "p.json", tasks)).stdout
    assert re.search(r"speed-up +1\.80 +3\.00 +4\.50 +4\.50", text)
    assert "11.1% of the work" in text and "20.00 ms" in text


def test_waiting_belongs_to_no_function(tmp_path: Path) -> None:
    """`waits` was on its worker for 90 ms, but worked for 1."""
    records = [[name, "", 0, 0, 0, 0, 5, 5, 4, 0, *[0] * 7, spent, 0, 0, 0]
               for name, spent in (("waits", 10**6), ("works", 9 * 10**6))]
    path = made_up(tmp_path / "p.json", [[1, 0, 0, 0, 0, 10**8, 0]], records)
    path.write_text(json.dumps(json.loads(path.read_text()) | {
        "task_times": [10**7], "passes": [["tidy", 7]], "function_times": [[9 * 10**7], [10**7, 0, 6 * 10**6]]}))
    text = run(DAGMILL, "report", path).stdout
    assert re.search(r"10\.00 100\.0% .*  refine\n +6\.00  60\.0% .*    tidy\n +4\.00  40\.0% .*    refine\n", text)
    assert re.search(r"tidy +works\n.*refine +waits\n", text) and "also waited 90.0 ms" in text
    assert "m;works;refine;tidy 6000000\n" in exported(tmp_path, "--folded")
    spans = {event["name"]: event for event in json.loads(exported(tmp_path, "--trace"))["traceEvents"]}
    assert (spans["waits"]["dur"], spans["waits"]["tdur"], spans["tidy"]["cat"]) == (90000, 1000, "pass")


def test_a_stopped_process_is_not_billed(tmp_path: Path) -> None:
    """Each stop would add 20 ms. Short passes count as wall time, so the tasks may exceed the CPU time by less."""
    with subprocess.Popen([DAGMILL, "-j1", sample(tmp_path / "m.ll", 1500), "--profile=p.json"], cwd=tmp_path) as child:
        while child.poll() is None:
            for number, pause in ((signal.SIGSTOP, 0.02), (signal.SIGCONT, 0.01)):
                child.send_signal(number)
                time.sleep(pause)
    profile = json.loads((tmp_path / "p.json").read_text())
    assert sum(sum(record[10:]) for record in profile["functions"]) <= sum(profile["task_times"])
    assert sum(profile["task_times"]) < profile["cpu_time"] + 15 * 10**6


def test_a_diff_as_a_check(tmp_path: Path) -> None:
    def profile(name: str, spent: int, size: int) -> Path:
        record = ["f", "", 0, 0, 0, 0, 5, 5, size, 0, spent, *[0] * 10]
        return made_up(tmp_path / name, [[1, 0, 0, 0, 0, spent, 0]], [record])

    old, slower, larger = profile("old", 10**7, 100), profile("slower", 12 * 10**6, 100), profile("larger", 10**7, 150)
    text = run(DAGMILL, "report", "--diff", old, slower, "--fail-above=25").stdout
    assert re.search(r"10\.00 +12\.00 +\+20\.0%  f\n", text)
    for new in (slower, larger):
        assert "the limit is 15%" in run(DAGMILL, "report", "--diff", old, new, "--fail-above=15", status=1).stderr


def test_what_is_no_profile_is_refused(tmp_path: Path) -> None:
    (tmp_path / "text").write_text("{")
    for path in (tmp_path / "text", made_up(tmp_path / "p.json", [[1, 7, 0, 0, 0, 1, 0]]),
                 made_up(tmp_path / "q.json", [[1]])):
        assert f"{path}: this is not a profile" in run(DAGMILL, "report", path, status=1).stderr


def test_the_profiles_of_shards_make_one_report(folder: Path, tmp_path: Path) -> None:
    for index in range(2):
        run(DAGMILL, "-j1", folder / "m.ll", f"--shard={index}/2", "-o", "part", f"--profile={index}.json",
            cwd=tmp_path)
    assert re.match(r"401 functions.* on 2 thread", run(DAGMILL, "report", "0.json", "1.json", cwd=tmp_path).stdout)
    assert run(DAGMILL, "report", tmp_path).stdout.startswith("401 functions")


def test_names_places_and_counts(tmp_path: Path) -> None:
    (tmp_path / "a.cpp").write_text("namespace n {\nlong long f(long long a, short *b) { *b /= 3; return a / *b; }\n}\n"
                                    'int g(int a) asm("_RNvCs1234_7mycrate3foo");\nint g(int a) { return a; }\n')
    module = bitcode(tmp_path / "a.cpp", tmp_path / "a.bc", TARGET, "-g")
    text = run(DAGMILL, module, "-time-passes", "-stats", "-time-trace").stderr
    assert re.search(r"n::f\(long long, short\*\) \(.*a\.cpp:2\)", text) and "mycrate::foo" in text
    assert re.search(r"\.rules:\d+: \(", text) and re.search(r"\d+  split \w+:i64", text) and "spills" in text
    assert json.loads((tmp_path / "a.o.time-trace").read_text())["traceEvents"]


def test_following_a_lead(tmp_path: Path) -> None:
    module = sample(tmp_path / "m.ll")
    assert re.search(r"(?m)^mul:i32 .*\.rules:\d+: ", run(DAGMILL, module, "--only=f1", "--explain").stderr)
    graph = run(DAGMILL, module, "--only=f1", "--dot").stderr
    assert "mul:i32" in run("dot", "-Tsvg", input=graph).stdout


@pytest.mark.outside
def test_the_page_in_a_browser_with_100000_functions(folder: Path, tmp_path: Path) -> None:
    profile = json.loads((folder / "p.json").read_text())
    small = next(record for record in profile["functions"] if record[0] == "f0")
    profile["functions"] += [[f"copy{index}", *small[1:]] for index in range(100000)]
    profile["function_times"] += [[small[10]]] * 100000
    (tmp_path / "p.json").write_text(json.dumps(profile))
    exercise = """<script>
      const first = () => document.querySelector("#functions tbody td").textContent, seen = [first()];
      document.querySelector("#functions th").click();
      seen.push(first());
      Object.assign(document.querySelector("#functions input"), {value: "copy99999"}).oninput();
      byId("timeline").onwheel({preventDefault() {}, offsetX: 300, deltaY: -1});
      byId("flame").onclick({offsetX: 5, offsetY: 50});
      document.body.textContent = JSON.stringify([...seen, first(), document.querySelectorAll("b").length]);
    </script>"""
    (tmp_path / "page.html").write_text(exported(tmp_path, "--html") + exercise)
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    page = run("chromium", "--headless", *as_root, "--disable-gpu", "--disable-background-networking",
               "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
               f"--user-data-dir={tmp_path}/browser", "--dump-dom", tmp_path / "page.html").stdout
    shown = json.loads(html.unescape(re.findall(r"<body>(\[.*\])", page)[0]))
    assert shown == ['giant</script><b>;\x1b"', "copy0", "copy99999", 0]


def test_a_function_that_fails_is_listed_as_far_as_it_came(tmp_path: Path) -> None:
    (tmp_path / "m.ll").write_text(HEADER + 'define void @f() {\ncall void asm sideeffect "frob", ""()\nret void\n}\n')
    text = run(DAGMILL, tmp_path / "m.ll", "--print-after=all", f"--profile={tmp_path}/p.json", status=1).stderr
    assert text.index("; f after lower") < text.index("; f after layout") < text.index("frob")
    assert json.loads((tmp_path / "p.json").read_text())["functions"] == []
