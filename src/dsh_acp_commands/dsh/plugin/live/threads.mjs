// The threads that this process holds. All that is true of one right now is in its record, and nowhere else.
import { onLogged, service } from '../services.mjs'

/** @import { Budget, McpStatus, ModelFacts, Origin, Project, Route, Ruling, Spent, Surroundings, Withheld } from '../link/types.js' */
/** @import { Agent, Logged, Session } from '../services.mjs' */

/**
 * One tool call, from its proposal to its result. `place` is where the thread's turn starts in its log, and `session`
 * can be a subagent's.
 * @typedef {{
 *   thread: Thread, session: Session, execution: any, number: number, place: number,
 *   name: string, input: any, callId: string, signal: AbortSignal,
 *   folder?: string, path?: string, level?: string, ruling?: Ruling,
 *   isOurs?: boolean, isTheUsers?: boolean, scratch?: string,
 *   beginning?: Promise<void>, isEndAwaited?: boolean, fetched?: Record<string, string>, printed?: string,
 *   refusal?: string,
 * }} Call
 */
/**
 * A job that still runs. dsh makes one of every command, so it is in the foreground for as long as its call is open.
 * @typedef {{ id: string, call: Call, offset: number, sampledMs: number, onEnd?: () => void }} RunningJob
 */

/** @type {() => Spent} */
export const nothingSpent = () => ({ rounds: 0, seconds: 0, tokens: 0, dollars: 0 })

export class Thread {
  /** @type {{ dispose(): Promise<void> }} */
  handle
  /** Whether the project's main folder is no longer the one that the thread was made in. */
  hasMoved = false
  /** @type {string[]} The one that it has just moved from. */
  earlierFolders = []
  /** @type {Surroundings | undefined} What the Python side last said of its sandbox and of what the model should know. */
  surroundings
  /** @type {Withheld[]} The values that the model must not read, longest first. */
  secrets = []
  /** @type {Origin | undefined} */
  origin
  /** @type {{ picked?: Route, facts?: ModelFacts, ofLastTurn?: Route, compactionFocus?: string, hasNewSummary?: boolean }} */
  model = {}
  /** `sent` counts the requests' tokens, and `unpriced` names the models that `dollars` leaves out. */
  spending = {
    dollars: 0,
    tokens: 0,
    sent: 0,
    cached: 0,
    unpriced: new Set(),
    isAtPeakPrices: false,
    recalled: Promise.resolve(),
  }
  /** @type {Map<string, number>} How many steps each of its agents has taken. */
  stepOf = new Map()
  /** @type {Map<string, { failures: number, stepsToSkip: number, unlogged: any[] }>} */
  #summaries = new Map()
  skills = { found: [], latestSearch: undefined, withdrawals: [] }
  /** @type {(McpStatus & { started?: Promise<void> })[]} */
  servers = []

  /** @type {Map<number, Call>} */
  calls = new Map()
  /** @type {Map<string, RunningJob>} */
  jobs = new Map()
  /** @type {Map<string, string | undefined>} The sandbox of each job that was sent to the background. */
  levelOfJob = new Map()
  toolsCalled = new Set()
  /** Also in an earlier process. */
  hasCalledTools = false
  /** @type {Map<string, string>} The version in which the model last saw each file. */
  filesRead = new Map()
  /** @type {{ kind: string, text: string, check?: string }[]} What the model is to hear with its next step. */
  waitingNotices = []

  turn = { start: /** @type {number | undefined} */ (undefined), isOpen: false, isUsers: false, awaitsUser: false }
  /** All that a Stop has to end. `busySince` is when the work of the open prompt began. */
  work = {
    admissions: /** @type {Map<number | string, { controller: AbortController, done: Promise<any> }>} */ (new Map()),
    children: new Set(),
    busySince: /** @type {number | undefined} */ (undefined),
    isCompacting: false,
    stops: /** @type {Set<Promise<any>>} */ (new Set()),
    settling: /** @type {Promise<boolean> | undefined} */ (undefined),
    /** The user's messages that dsh has taken and the model has not yet been given. */
    unheard: new Map(),
    /** What the model is told if its work ends while a job runs. It is set for the last prompt of a process. */
    jobWarning: /** @type {string | undefined} */ (undefined),
    scratches: /** @type {string[]} */ ([]),
  }
  /** A run lasts from a goal's start or resumption until it stops. Its subagents can outlast it, and stay in it. */
  goal = {
    hasEverExisted: false,
    isRunning: false,
    hasTurn: false,
    subagents: new Set(),
    startedMs: 0,
    isReportDue: false,
    wasCutOff: false,
    /** The goal is complete, and the model has one more turn in which to wait for a job. */
    isClosing: false,
    run: nothingSpent(),
    total: nothingSpent(),
    createdMs: 0,
    /** Set from a goal's completion until its final files have been judged. */
    verdict: /** @type {{ asking?: Promise<void> } | undefined} */ (undefined),
    budget: /** @type {Budget} */ ({}),
    clock: /** @type {{ timer: NodeJS.Timeout, readMs: number } | undefined} */ (undefined),
  }
  feed = { translators: new WeakMap(), step: { turn: 0, step: 0 }, isStateDue: false, isUsageDue: false, measuredMs: 0 }

  constructor(/** @type {Agent} */ agent, /** @type {Readonly<Project>} */ project) {
    this.id = /** @type {string} */ (agent.id)
    this.agent = agent
    this.project = project
  }

  /** How one of its agents has fared with summaries. `unlogged` are the requests for the one that is under way. */
  summariesOf(/** @type {string} */ agentId) {
    if (!this.#summaries.has(agentId)) this.#summaries.set(agentId, { failures: 0, stepsToSkip: 0, unlogged: [] })
    return this.#summaries.get(agentId)
  }
}

/** @type {Map<string, Thread>} */
export const threads = new Map()

export function threadOf(id) {
  if (!threads.has(id)) throw new Error(`thread ${id} is not open`)
  return threads.get(id)
}

/**
 * The thread of this session, or the one whose subagent it is, at any depth.
 * @returns {Thread | undefined}
 */
export function threadServedBy(session) {
  if (session?.header.origin !== 'subagent') return threads.get(session?.id)
  return threadServedBy(service('sessions').get(session.header.parentSession))
}

/**
 * Follows the log of every open thread, without its subagents'.
 * @type {(listener: (thread: Thread, event: Logged) => void) => void}
 */
export const onThreadLogged = (listener) =>
  onLogged(({ id }, event) => threads.has(id) && listener(threads.get(id), event))
