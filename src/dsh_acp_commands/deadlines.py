"""How long we wait for each thing, in seconds. docs/limits.md says what happens then.

Each is read when it is needed, so a test can shorten it.
"""

DSH_START: float = 25
DSH_SILENCE: float = 30
DSH_COMPUTING: float = 600
DSH_PING: float = 5
MODEL_SILENCE: float = 30
MCP_CONNECT: float = 10
MCP_RECONNECT: float = 60
STOP: float = 10
EDITOR_FILE: float = 20
BUFFER_LAG: float = 2
HANDOVER_ANSWER: float = 5
GUARD_ANSWER: float = 60
CHECK: float = 1800
LINTER: float = 8
OUTAGE: float = 1800
FIRST_PAUSE: float = 5
"""Each later pause in an outage is twice as long."""
LONGEST_PAUSE: float = 120
JOB_WAIT: float = 1800
"""For this long, a round that waits for a job is not idle."""
LONGEST_JOB_PAUSE: float = 180
NOTIFY: float = 20
SNAPSHOT: float = 8
QUICK_COMMAND: float = 3
"""What changes during a command that ends this soon is taken for its work."""
