// Takes prompts out of what the model sees, and puts them back. The log itself only grows.
import { emit } from '../link/link.mjs'
import { threadOf } from '../live/threads.mjs'
import { textMessage } from '../log/messages.mjs'
import { appendRecord } from '../log/records.mjs'
import { store } from '../log/storing.mjs'
import { service } from '../services.mjs'
import { sendState, usageOf } from '../thread/state.mjs'
import { markRemoved } from '../tools/reading.mjs'

/** @import { AsyncMethod, Method, Restoration } from '../link/types.js' */
/** @import { Agent, Session } from '../services.mjs' */

function restoreState(/** @type {Agent} */ agent, /** @type {Restoration} */ { todos, planning, clearsGoal, goal }) {
  const goals = service('goals')
  const current = () => ({ id: goals.get(agent).id, revision: goals.get(agent).revision })
  if (todos) agent.session.append('todo/write', { todos })
  if (planning !== undefined) service('planMode')?.set(agent, planning)
  if (clearsGoal && goals?.get(agent)) goals.clear(agent, current())
  if (!goal || !goals) return
  // It is stopped in the tick that makes it, so no round starts.
  goals.create(agent, { objective: goal.objective, maxGoalRounds: goal.maxGoalRounds || undefined })
  goals[goal.phase === 'complete' ? 'complete' : 'pause'](agent, current())
}

/** @type {(threadId: string, restore: Restoration, change: (session: Session) => void) => Promise<void>} */
function whileIdle(threadId, restore, change) {
  const { agent } = threadOf(threadId)
  return agent.runMaintenance(async () => {
    change(agent.session)
    restoreState(agent, restore)
    markRemoved(threadOf(threadId))
    await store(agent)
    sendState(threadOf(threadId))
    emit(agent.id, () => usageOf(agent.session))
  })
}

/** Forgets from the first message at or after `from` that no summary has taken in. */
function forget(/** @type {Session} */ session, from, marker) {
  const events = session.snapshotEvents()
  const nodes = [...session.surface.nodes]
  const first = nodes.findIndex(
    (seq) => seq >= from && events[seq].type === 'user/message' && events[seq].surfaceOp === 'append',
  )
  if (first < 0) return void session.append('user/message', marker, { surfaceOp: 'append' })
  const shadowedSeqs = nodes.slice(first)
  const [start, end] = [nodes[first], nodes.at(-1)]
  const priced = service('tokenMeter')?.measure(session).nodes.slice(first) ?? []
  const shadowedTokenCount = priced.reduce((sum, node) => sum + (node.heuristicTokens ?? node.tokens), 0)
  session.append('compaction/prune', { shadowedRange: { start, end }, shadowedSeqs, shadowedTokenCount })
  const surfaceOp = { op: 'replace', startSeq: start, endSeq: end }
  session.append('user/message', marker, { surfaceOp, sourceEventSeqs: shadowedSeqs })
}

/** @type {Method<'summarised'>} */
function summarised({ threadId, messages }) {
  const nodes = new Set(threadOf(threadId).agent.session.surface.nodes)
  return messages.filter((seq) => !nodes.has(seq))
}

/** @type {AsyncMethod<'undo'>} */
const undo = ({ threadId, prompts, start, marker, restore }) =>
  whileIdle(threadId, restore, (session) => {
    forget(session, start, textMessage('acp-commands-undo', marker))
    appendRecord(session, 'undo', { prompts })
  })

/**
 * dsh takes a model's message only from a model, so each prompt returns as one account of it.
 * @type {AsyncMethod<'redo'>}
 */
const redo = ({ threadId, prompts, accounts, restore }) =>
  whileIdle(threadId, restore, (session) => {
    const append = (text) =>
      session.append('user/message', textMessage('acp-commands-redo', text), { surfaceOp: 'append' })
    appendRecord(session, 'redo', { prompts, messages: accounts.map((text) => append(text).seq) })
  })

export const methods = { summarised, undo, redo }
