"""The turn state machine, under any order of prompts, cancels and dsh's events."""

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from dsh_acp_commands.session import turns
from dsh_acp_commands.session.turns import Phase

FAILURE = RuntimeError("dsh failed")


class Conversation(RuleBasedStateMachine):
    """Plays the conductor and dsh. A ticket can produce updates from its `Admit` until its work has ended."""

    def __init__(self):
        super().__init__()
        self.turns = turns.Turns()
        self.waits, self.answers, self.admitted = {}, {}, []
        self.admitting, self.working, self.doomed = set(), set(), set()
        self.reports = []  # What is on its way back, with the tickets whose work it ends.

    def step(self, happened):
        for effect in self.turns.step(happened):
            match effect:
                case turns.Admit(ticket):
                    assert ticket not in self.answers and ticket not in self.admitted
                    if self.waits[ticket]:
                        assert all(earlier in self.answers for earlier in self.admitted), "a prompt did not wait"
                    self.admitted.append(ticket)
                    self.admitting.add(ticket)
                case turns.Abort(ticket):
                    self.reports.append((turns.Admitted(ticket, "cancelled"), {ticket}))
                case turns.Watch(epoch):
                    self.reports.append((turns.Settled(epoch), set(self.working)))
                case turns.Stop(epoch):
                    self.reports.append((turns.Settled(epoch), self.working | self.admitting))
                case turns.Answer(ticket, outcome):
                    assert ticket not in self.answers, "answered twice"
                    assert ticket not in self.admitting | self.working, "an update could follow this answer"
                    assert outcome == "cancelled" or ticket not in self.doomed
                    self.answers[ticket] = outcome

    @rule(waits=st.booleans())
    def submit(self, waits):
        self.waits[ticket := len(self.waits)] = waits
        self.step(turns.Submitted(ticket, waits))

    @precondition(lambda self: self.admitting)
    @rule(data=st.data(), outcome=st.sampled_from([None, None, "end_turn", FAILURE]))
    def finish_admission(self, data, outcome):
        ticket = data.draw(st.sampled_from(sorted(self.admitting)))
        self.admitting.remove(ticket)
        if outcome is None:
            self.working.add(ticket)
        self.step(turns.Admitted(ticket, outcome))

    @precondition(lambda self: self.reports)
    @rule(data=st.data(), goes_on=st.booleans())
    def report(self, data, goes_on):
        self.deliver(data.draw(st.integers(0, len(self.reports) - 1)), goes_on)

    def deliver(self, index, goes_on=False):
        happened, ended = self.reports.pop(index)
        # Aborting an admission does not end work that it has already started.
        self.working -= ended if isinstance(happened, turns.Settled) else set()
        self.admitting -= ended
        self.step(turns.Settled(happened.epoch, goes_on) if isinstance(happened, turns.Settled) else happened)

    @rule()
    def cancel_all(self):
        self.doomed |= set(self.waits) - set(self.answers)
        self.step(turns.Cancelled())

    @rule(ticket=st.integers(0, 6))
    def cancel_one(self, ticket):
        self.step(turns.Cancelled(ticket))

    @rule(happened=st.sampled_from([turns.TurnBegan(), turns.TurnFinished("max_tokens"), turns.TurnFinished(FAILURE)]))
    def hear_from_dsh(self, happened):
        self.step(happened)

    @invariant()
    def idle_means_that_nobody_waits(self):
        assert self.turns.phase is not Phase.IDLE or set(self.answers) == set(self.waits)

    def teardown(self):
        while self.reports or self.admitting:
            if self.reports:
                self.deliver(0)
            else:
                self.step(turns.Admitted(self.admitting.pop(), "end_turn"))
        assert set(self.answers) == set(self.waits) and self.turns.phase is Phase.IDLE
        prompts = [ticket for ticket in self.admitted if self.waits[ticket]]
        assert prompts == sorted(prompts)


TestConversation = Conversation.TestCase


def test_the_phases_of_a_prompt_whose_goal_goes_on_in_the_background():
    machine, phases = turns.Turns(), []
    story = [
        turns.Submitted(0, False),
        turns.Admitted(0, None),
        turns.Settled(1, True),
        turns.Cancelled(),
        turns.Settled(3),
    ]
    for happened in story:
        machine.step(happened)
        phases.append(machine.phase)
    assert phases == [Phase.ADMITTING, Phase.RUNNING, Phase.DETACHED, Phase.CANCELLING, Phase.IDLE]


def test_a_turn_that_fails_before_its_admission_is_reported_still_fails_the_prompt():
    machine = turns.Turns()
    for happened in [turns.Submitted(0, True), turns.TurnBegan(), turns.TurnFinished(FAILURE), turns.Admitted(0, None)]:
        machine.step(happened)
    assert machine.step(turns.Settled(1)) == []
    assert machine.step(turns.Settled(2)) == [turns.WrapUp(), turns.Answer(0, FAILURE)]
