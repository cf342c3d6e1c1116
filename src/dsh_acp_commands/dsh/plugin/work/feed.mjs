// Follows the live agents, and their subagents, into the feed.
import { emit } from '../link/link.mjs'
import { threads, threadServedBy } from '../live/threads.mjs'
import { translator } from '../log/events.mjs'
import { on, onLogged, service } from '../services.mjs'
import { usageOf } from '../thread/state.mjs'

/** @import { FeedEvent } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */
/** @import { Logged } from '../services.mjs' */

// Measuring the context reads the whole conversation, so between quick tool calls it is done only this often.
const MEASURE_MS = 500

function translatorOf(/** @type {Thread} */ { agent, feed: { translators } }, session) {
  if (!translators.has(session)) translators.set(session, translator(agent))
  return translators.get(session)
}

function followChild(session, event) {
  const thread = threadServedBy(session)
  if (!thread) return
  /** @type {FeedEvent} */
  let slim = translatorOf(thread, session)(event)
  for (
    let child = session;
    slim && child.id !== thread.id;
    child = service('sessions').get(child.header.parentSession)
  ) {
    slim = { type: 'subagent-event', child: child.id, event: slim }
  }
  if (slim) emit(thread.id, slim)
}

function sendUsage(/** @type {Thread} */ { id, agent, feed }, /** @type {Logged} */ { type }) {
  feed.isUsageDue ||= type === 'assistant/message' || type === 'compaction/end'
  const canWait = type !== 'turn/end' && type !== 'compaction/end' && performance.now() - feed.measuredMs < MEASURE_MS
  if (!feed.isUsageDue || canWait) return
  Object.assign(feed, { isUsageDue: false, measuredMs: performance.now() })
  emit(id, () => usageOf(agent.session))
}

export function watch() {
  onLogged((session, event) => {
    const thread = threads.get(session.id)
    if (!thread) return followChild(session, event)
    const slim = translatorOf(thread, session)(event, thread.model.ofLastTurn?.provider)
    // The editor already shows what the user has just sent.
    if (slim?.type === 'user-message' || slim?.type === 'attached-files') slim.blocks = []
    // The note on a turn that ended at the output limit goes by the latest figure.
    if (event.type === 'turn/end') sendUsage(thread, event)
    if (slim) emit(session.id, slim)
    if (event.type !== 'turn/end') sendUsage(thread, event)
  })

  on('subagent/end', ({ id: child, stopReason: reason, lastAssistantMessage: blocks }) => {
    for (const thread of threads.values()) {
      if (thread.work.children.has(child)) emit(thread.id, { type: 'subagent-ended', child, reason, blocks })
    }
  })
}
