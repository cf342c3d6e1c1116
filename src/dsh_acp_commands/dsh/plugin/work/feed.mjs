// Follows the live agents, and their subagents, into the feed.
import { emit } from '../link/link.mjs'
import { threads, threadServedBy } from '../live/threads.mjs'
import { translator } from '../log/events.mjs'
import { textSaver } from '../log/streaming.mjs'
import { on, onLogged, service } from '../services.mjs'
import { usageOf } from '../thread/state.mjs'

/** @import { FeedEvent } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */

const DELTA_KINDS = { 'text-delta': 'text', 'reasoning-delta': 'reasoning' }

const isHighSurrogate = (code) => code >= 0xd800 && code < 0xdc00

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

export function watch() {
  onLogged((session, event) => {
    const thread = threads.get(session.id)
    if (!thread) return followChild(session, event)
    const slim = translatorOf(thread, session)(event, thread.model.ofLastTurn?.provider)
    // The editor already shows what the user has just sent.
    if (slim?.type === 'user-message' || slim?.type === 'attached-files') slim.blocks = []
    if (slim) emit(session.id, slim)
    if (event.type === 'assistant/message' || event.type === 'compaction/end') emit(session.id, () => usageOf(session))
  })

  on('subagent/end', ({ id: child, stopReason: reason, lastAssistantMessage: blocks }) => {
    for (const thread of threads.values()) {
      if (thread.work.children.has(child)) emit(thread.id, { type: 'subagent-ended', child, reason, blocks })
    }
  })
}

/** Says so when a model call has been silent for this many seconds. */
export function watchStreams(seconds) {
  on('agent/assistant-stream', ({ agent, frame }) => {
    const feed = threads.get(agent.id)?.feed
    if (!feed) return
    if (frame.type === 'chunk') return followChunk(agent.id, feed.stream, frame.chunk)
    clearTimeout(feed.stream?.silence)
    feed.stream?.saver.end()
    if (frame.type !== 'start') return
    const silence = setTimeout(() => emit(agent.id, { type: 'model-silent', seconds }), seconds * 1000).unref()
    const { turn, step } = frame
    feed.stream = { turn, step, half: '', named: new Set(), silence, saver: textSaver(agent.session) }
  })
}

function followChunk(threadId, stream, chunk) {
  const { turn, step } = stream
  stream.silence.refresh()
  if (chunk.type in DELTA_KINDS) {
    // An emoji can be split between two deltas, and half of one is not text.
    const joined = stream.half + chunk.text
    stream.half = isHighSurrogate(joined.charCodeAt(joined.length - 1)) ? joined.slice(-1) : ''
    const text = stream.half ? joined.slice(0, -1) : joined
    if (chunk.type === 'text-delta') stream.saver.add(text)
    if (text) emit(threadId, { type: 'delta', turn, step, kind: DELTA_KINDS[chunk.type], text })
  } else if (chunk.type === 'tool-call-delta' && chunk.name && !stream.named.has(chunk.index)) {
    stream.named.add(chunk.index)
    emit(threadId, { type: 'call-announced', turn, step, name: chunk.name })
  }
}
