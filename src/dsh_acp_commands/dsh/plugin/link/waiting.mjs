// A wait with a limit. The work itself goes on.
import { setTimeout as sleep } from 'node:timers/promises'

const BRIEF_MS = 2000

export const atMost = (ms, work) => Promise.race([work, sleep(ms, undefined, { ref: false })])

/** For opening a thread, which does not wait long for what it can do without. */
export const briefly = (work) => atMost(BRIEF_MS, work)
