// The stored threads, each with its title and its time of last use.
import { stat } from 'node:fs/promises'
import { threads } from '../live/threads.mjs'
import { service } from '../services.mjs'
import { translator } from './events.mjs'
import { readLog } from './history.mjs'
import { recordIn } from './records.mjs'
import { followReports } from './reports.mjs'

/** @import { AsyncMethod, StoredThread } from '../link/types.js' */

const LAST_USED = 'acpCommandsLastUsed'
const MARKS_USE = new Set(['user/message', 'assistant/message', 'command/run'])
const NAMES_A_THREAD = new Set(['session/title', 'command/run', 'goal/change', 'user/message'])
// dsh writes an event to the log up to 200 ms after its time.
const WRITE_LAG_MS = 500

const NEVER = { usedMs: 0, seenMs: 0, naming: [] }

/** The first command and the first goal. They are kept until the thread has a message, of which dsh makes a title. */
function namingAfter(naming, event) {
  const { type, data } = event
  if (!naming || type === 'session/title' || (type === 'user/message' && data.source.kind === 'user')) return null
  const canName = type === 'command/run' || (type === 'goal/change' && data.goal)
  return canName && naming.every((each) => each.type !== type) ? [...naming, { type, data }] : naming
}

function advance(state, event) {
  const folder = recordIn(event, 'folder')?.folder
  const otherFolders = recordIn(event, 'other-folders')?.folders
  const { report, ...reports } = followReports(state.reports ?? {}, event)
  return {
    ...state,
    reports,
    naming: namingAfter(state.naming, event),
    ...(report && { outcome: report.outcome }),
    ...(otherFolders && { otherFolders }),
    ...(folder && { folder }),
    ...(MARKS_USE.has(event.type) && { usedMs: event.time }),
    seenMs: event.time,
  }
}

const reread = new Map()
// To open one log, dsh searches the folders of all projects. So a listing opens as few as it can.
const knownNaming = new Map()

/** Merely opening a thread touches its file, so dsh's cache keeps the time of real use for us. */
export function watch() {
  const anyValue = { parse: (value) => value }
  service('sessionProjections').register({
    key: LAST_USED,
    stateVersion: 1,
    stateSchema: anyValue,
    init: () => NEVER,
    apply: advance,
    wire: { viewSchema: anyValue, view: (state) => state },
  })
}

async function fromLog({ header, revision }) {
  if (reread.get(header.id)?.revision !== revision) {
    const { events } = await readLog(header.id)
    const title = events.findLast(({ type }) => type === 'session/title')?.data.title
    reread.set(header.id, { revision, title, ...events.reduce(advance, NEVER) })
  }
  return reread.get(header.id)
}

async function summary(stored, writtenMs, isThorough) {
  const { header } = stored
  const live = threads.get(header.id)?.agent.session
  const projections = service('sessionProjections')
  if (live) return { title: projections.stateOf(live, 'title'), ...projections.stateOf(live, LAST_USED) }
  const cached = service('sessionProjectionCache')?.cachedSnapshot(header, ['title', LAST_USED])?.values ?? {}
  const known = { title: cached.title, usedMs: writtenMs, ...cached[LAST_USED] }
  // The cache falls behind the log after a crash, or when another window uses the thread.
  const behind = LAST_USED in cached && writtenMs > known.seenMs + WRITE_LAG_MS
  return behind || isThorough ? fromLog(stored).catch(() => known) : known
}

/** @type {AsyncMethod<'storedThreads'>} */
async function storedThreads({ thoroughIn }) {
  const store = service('sessionPersistence')
  const stored = (await store.list()).filter(({ header }) => header.origin !== 'subagent' && header.cwd)
  const files = await Promise.all(stored.map(({ header }) => stat(store.locate(header).path).catch(() => undefined)))
  /** @type {StoredThread[]} */
  const listed = []
  // One at a time, so that at most one log is in memory.
  for (const [index, each] of stored.entries()) {
    const { id, cwd, createdAt } = each.header
    const known = await summary(each, files[index]?.mtimeMs ?? 0, cwd === thoroughIn)
    const { title, usedMs, folder, otherFolders, reports, outcome } = known
    knownNaming.set(id, known.naming)
    const updatedMs = Math.max(usedMs, createdAt)
    listed.push({ id, cwd: folder ?? cwd, otherFolders, title, updatedMs, outcome, isReportDue: reports?.isRunOpen })
  }
  return listed
}

/**
 * The events that can name a thread whose title is not cached. None means that it was never used.
 * @type {AsyncMethod<'namingEvents'>}
 */
async function namingEvents({ threadId }) {
  const events = knownNaming.get(threadId) ?? (await readLog(threadId)).events
  const translate = translator()
  const naming = events.filter(({ type }) => NAMES_A_THREAD.has(type)).map((event) => translate(event))
  return naming.filter(Boolean).map((event) => ({ ...event, blocks: [] }))
}

export const methods = { storedThreads, namingEvents }
