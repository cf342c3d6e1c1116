// Takes prompts out of what the model sees, and puts them back. The log itself only grows.
import { emit } from '../link/link.mjs'
import { service } from '../services.mjs'
import { usageOf } from '../thread/state.mjs'
import { threadOf } from '../thread/threads.mjs'
import { textMessage } from './messages.mjs'
import { appendRecord } from './records.mjs'
import { store } from './storing.mjs'

/** @import { Params } from '../link/types.js' */
/** @import { Session } from '../services.mjs' */

/**
 * @type {<Request extends { threadId: string }, Result>(change: (session: Session, request: Request) => Result)
 *   => (request: Request) => Promise<Result>}
 */
const whileIdle = (change) => (request) => {
  const { agent } = threadOf(request.threadId)
  return agent.runMaintenance(async () => {
    const outcome = change(agent.session, request)
    await store(agent)
    emit(agent.id, () => usageOf(agent.session))
    return outcome
  })
}

/**
 * Forgets from the first message at or after `start` that no summary has taken in.
 * @type {(session: Session, request: Params<'undo'>) => number[]}
 */
function undo(session, { prompts, messages, start: from, marker }) {
  const events = session.snapshotEvents()
  const nodes = [...session.surface.nodes]
  const first = nodes.findIndex(
    (seq) => seq >= from && events[seq].type === 'user/message' && events[seq].surfaceOp === 'append',
  )
  if (first >= 0) {
    const shadowedSeqs = nodes.slice(first)
    const [start, end] = [nodes[first], nodes.at(-1)]
    const priced = service('tokenMeter')?.measure(session).nodes.slice(first) ?? []
    const shadowedTokenCount = priced.reduce((sum, node) => sum + (node.heuristicTokens ?? node.tokens), 0)
    session.append('compaction/prune', { shadowedRange: { start, end }, shadowedSeqs, shadowedTokenCount })
    const surfaceOp = { op: 'replace', startSeq: start, endSeq: end }
    session.append('user/message', textMessage('acp-commands-undo', marker), {
      surfaceOp,
      sourceEventSeqs: shadowedSeqs,
    })
  }
  appendRecord(session, 'undo', { prompts })
  return messages.filter((seq) => !nodes.includes(seq))
}

/** dsh takes a model's message only from a model, so each prompt returns as one account of it. */
function redo(/** @type {Session} */ session, /** @type {Params<'redo'>} */ { prompts, accounts }) {
  const messages = accounts.map(
    (text) => session.append('user/message', textMessage('acp-commands-redo', text), { surfaceOp: 'append' }).seq,
  )
  appendRecord(session, 'redo', { prompts, messages })
}

export const methods = { undo: whileIdle(undo), redo: whileIdle(redo) }
