// Follows the live agents, and their subagents, into the feed.
import { emit } from '../link/link.mjs'
import { translator } from '../log/events.mjs'
import { textSaver } from '../log/streaming.mjs'
import { on, onLogged, onStreamed, service } from '../services.mjs'
import { providerOfLastTurn } from './model.mjs'
import { usageOf } from './state.mjs'
import { hasChild } from './stopping.mjs'
import { perThread, threads, threadServedBy } from './threads.mjs'

const DELTA_KINDS = { 'text-delta': 'text', 'reasoning-delta': 'reasoning' }

const isHighSurrogate = (code) => code >= 0xd800 && code < 0xdc00

const translatorOf = perThread(({ agent }) => translator(agent))
const childTranslators = new WeakMap()

function followChild(session, event) {
  const thread = threadServedBy(session)
  if (!thread) return
  if (!childTranslators.has(session)) childTranslators.set(session, translator(thread.agent))
  /** @type {import('../link/types.js').FeedEvent} */
  let slim = childTranslators.get(session)(event)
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
    const slim = translatorOf(thread)(event, providerOfLastTurn(thread))
    // The editor already shows what the user has just sent.
    if (slim?.type === 'user-message' || slim?.type === 'attached-files') slim.blocks = []
    if (slim) emit(session.id, slim)
    if (event.type === 'assistant/message' || event.type === 'compaction/end') emit(session.id, () => usageOf(session))
  })

  on('subagent/end', ({ id: child, stopReason: reason, lastAssistantMessage: blocks }) => {
    for (const thread of threads.values()) {
      if (hasChild(thread, child)) emit(thread.id, { type: 'subagent-ended', child, reason, blocks })
    }
  })
}

/** Says so when a model call has been silent for this many seconds. */
export function watchStreams(seconds) {
  const streams = new WeakMap()

  function follow({ agent, frame }) {
    if (frame.type === 'chunk') return streams.has(agent) && followChunk(agent.id, streams.get(agent), frame.chunk)
    clearTimeout(streams.get(agent)?.silence)
    streams.get(agent)?.saver.end()
    if (frame.type !== 'start' || !threads.has(agent.id)) return
    const silence = setTimeout(() => emit(agent.id, { type: 'model-silent', seconds }), seconds * 1000).unref()
    streams.set(agent, {
      turn: frame.turn,
      step: frame.step,
      half: '',
      named: new Set(),
      silence,
      heardMs: 0,
      saver: textSaver(agent.session),
    })
  }

  onStreamed(follow)
}

function followChunk(threadId, stream, chunk) {
  const { turn, step } = stream
  // Many pieces can come in one millisecond, and one refresh serves them all.
  const nowMs = Date.now()
  if (stream.heardMs !== nowMs) stream.silence.refresh()
  stream.heardMs = nowMs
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
