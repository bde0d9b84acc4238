"""What every adapter promises, in its real framework, against the real signer."""

import time

import pytest

FAILS, KILLS_THE_SIGNER = 13, 66


def pay(*amounts):
    return [{"id": f"call_{place}_{eur}", "eur": eur} for place, eur in enumerate(amounts)]


def only(told):
    (text,) = told.values()
    return text


@pytest.fixture
def paused(driver, home):
    """What a process needs to go on with a call that waits."""
    turn = driver(home, calls=pay(1507))
    assert turn["paid"] == [] and turn["saved"]
    return {"run": turn["run"], "saved": turn["saved"]}


@pytest.mark.parametrize("stream", [False, True])
def test_an_allowed_call_runs_and_is_tied_to_the_models_request(driver, home, stream):
    turn = driver(home, calls=pay(5), stream=stream)
    assert turn["paid"] == [5] and "paid 5" in only(turn["told"])
    (run,) = home("explain", turn["run"]["run_id"])["runs"]
    assert [(call["tool_call_id"], call["status"]) for call in run["calls"]] == [("call_0_5", "ok")]
    asked = [(use["id"], use["gating"]) for model in run["models"] for use in model["tool_uses"]]
    assert asked == [("call_0_5", "gated")]


@pytest.mark.parametrize("stream", [False, True])
def test_parallel_calls_are_decided_apart_and_a_denial_reaches_the_model(driver, home, stream):
    turn = driver(home, calls=pay(5, 9000, 7), stream=stream)
    assert sorted(turn["paid"]) == [5, 7] and not turn["saved"]
    assert "too-large" in turn["told"]["call_1_9000"]
    assert sorted(call["decision"] for call in home.calls(turn["run"])) == ["allow", "allow", "deny"]


@pytest.mark.parametrize("stream", [False, True])
def test_an_approved_call_runs_once_and_a_replay_runs_nothing(driver, home, paused, stream):
    home.answer("approve")
    assert driver(home, **paused, stream=stream)["paid"] == [1507]
    (call,) = home.calls(paused["run"])
    assert (call["approval"]["state"], call["status"]) == ("consumed", "ok")
    assert driver(home, **paused, forge=True)["paid"] == []


def test_a_forged_approval_runs_nothing(driver, home, paused):
    assert driver(home, **paused, forge=True)["paid"] == []


def test_a_rejected_call_does_not_run_and_the_model_hears_why(driver, home, paused):
    home.answer("reject")
    turn = driver(home, **paused)
    assert turn["paid"] == [] and "as discussed" in only(turn["told"])


def test_an_expired_approval_runs_nothing(driver, home):
    (home.path / "config.toml").write_text('[signer]\napprovals_expire_after = "1s"\n')
    turn = driver(home, calls=pay(1507))
    time.sleep(1.1)
    assert driver(home, run=turn["run"], saved=turn["saved"], forge=True)["paid"] == []
    assert home.calls(turn["run"])[0]["approval"]["state"] == "expired"


def test_a_second_process_resumes(driver, home, paused, start_driver):
    home.answer("approve")
    with start_driver(driver.script) as second:
        assert second(home, **paused)["paid"] == [1507]


def test_changed_arguments_do_not_run(driver, home, paused):
    home.answer("approve")
    assert driver(home, **paused, change=[1507, 1508])["paid"] == []


def test_a_retry_is_a_call_of_its_own(driver, home):
    first = driver(home, calls=pay(FAILS))
    again = driver(home, run=first["run"], calls=[{"id": "again", "eur": 14}])
    assert (first["paid"], again["paid"]) == ([], [14])
    assert [call["status"] for call in home.calls(first["run"])] == ["error", "ok"]


def test_the_signer_dying_in_a_call_changes_no_result(driver, home):
    turn = driver(home, calls=pay(KILLS_THE_SIGNER), signer_pid=home("up")["pid"])
    assert turn["paid"] == [KILLS_THE_SIGNER] and "paid 66" in only(turn["told"])
    assert [call["status"] for call in home.calls(turn["run"])] == ["ok"]


def test_nothing_runs_without_a_signer(driver, home):
    run = driver(home, calls=pay(5))["run"]
    turn = driver(home, run=run, calls=pay(6), signer=str(home.path / "gone.sock"))
    assert turn["paid"] == [] and "gone.sock" in only(turn["told"])
