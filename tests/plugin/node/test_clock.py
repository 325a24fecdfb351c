from plugin.node.clock import BELIEVE_S, SteadyClock

DAY_S = 86400


def readings(*system):
    times = iter(system)
    clock = SteadyClock(lambda: next(times))
    return [clock() for _ in system[1:]]


def test_a_short_jump_either_way_is_not_seen():
    for jump_s in (400 * DAY_S, -400 * DAY_S):
        assert readings(0, 1, jump_s + 2, jump_s + 7, 8, 9) == [1, 1, 6, 8, 9]


def test_a_jump_that_lasts_is_believed():
    seen = readings(0, *range(DAY_S, DAY_S + int(BELIEVE_S) + 1, 30))
    assert seen[-2:] == [BELIEVE_S - 30, DAY_S + BELIEVE_S]
