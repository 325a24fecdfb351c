import signal

from plugin.workers import spread


def test_an_item_that_ends_its_process_costs_only_itself():
    harmless = signal.SIGINT  # the processes ignore it
    items = [harmless, signal.SIGKILL, harmless, harmless]
    answers = spread(signal.raise_signal, items, work_s=10, most_processes=2, on_crash=lambda _: "crashed")
    assert list(answers) == [None, "crashed", None, None]


def test_little_work_stays_in_this_process():
    seen = []
    list(spread(seen.append, [1, 2, 3], work_s=1.5, most_processes=8, on_crash=None))
    assert seen == [1, 2, 3]
