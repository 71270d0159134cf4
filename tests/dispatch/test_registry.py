import pytest

from paceline.dispatch import (
    DISPATCH_MODE_FN_REGISTRY,
    Dispatch,
    Worker,
    WorkerGroup,
    get_predefined_dispatch_fn,
    register,
    register_dispatch_mode,
    update_dispatch_mode,
)

pytestmark = pytest.mark.usefixtures("scratch_registry")


def deal_powers(call, base):
    return [[base**rank for rank in range(call.world_size)]], {}


def add_up(call, results):
    return sum(results)


class Mirror(Worker):
    @register(Dispatch.ONE_TO_ALL)
    def reflect(self, value):
        return value


def test_a_custom_mode_deals_and_collects(backend):
    register_dispatch_mode("POWERS", deal_powers, add_up)

    class Adder(Worker):
        @register(Dispatch.POWERS, blocking=False)
        def total(self, value):
            return value

    with WorkerGroup(Adder, 2, backend) as group:
        assert group.total(10).result() == 11
        assert group.total(group.total(10)).result() == 12


def test_an_update_replaces_the_entry_and_reaches_only_new_groups():
    entry = get_predefined_dispatch_fn(Dispatch.ONE_TO_ALL)
    original = dict(entry)
    before = WorkerGroup(Mirror, 1)
    update_dispatch_mode(Dispatch.ONE_TO_ALL, deal_powers, add_up)
    assert entry == original
    assert before.reflect(7) == [7]
    assert WorkerGroup(Mirror, 1).reflect(7) == 1


def test_removing_a_mode_removes_its_entry_and_frees_its_name():
    mode = register_dispatch_mode("POWERS", deal_powers, add_up)
    assert mode in list(Dispatch)
    Dispatch.remove("POWERS")
    assert mode not in DISPATCH_MODE_FN_REGISTRY
    assert not hasattr(Dispatch, "POWERS")
    with pytest.raises(ValueError, match=r"no dispatch mode POWERS\. The modes are ONE_TO_ALL, "):
        register(mode)
    assert register_dispatch_mode("POWERS", deal_powers, add_up) == Dispatch.POWERS


async def coroutine(self): ...


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: register_dispatch_mode("ONE_TO_ALL", deal_powers, add_up), "exists already"),
        (lambda: register_dispatch_mode("remove", deal_powers, add_up), "a name in capitals"),
        (lambda: register_dispatch_mode("POWERS", deal_powers, None), "needs two functions"),
        (lambda: Dispatch.remove("POWERS"), "no dispatch mode POWERS"),
        (lambda: register("ONE_TO_ALL"), "Expected a dispatch mode"),
        (lambda: register(execute_mode="all"), "execute_mode"),
        (lambda: register()(coroutine), "coroutine is async"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()
