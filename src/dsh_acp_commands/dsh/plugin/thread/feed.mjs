// Follows the live agents, and their subagents, into the feed.
import { translator } from '../log/events.mjs'
import { emit } from '../link/link.mjs'
import { on, onLogged, service } from '../services.mjs'
import { usageOf } from './state.mjs'
import { fitCompaction } from '../taps/compaction.mjs'
import { threads, threadServedBy } from './threads.mjs'

const DELTA_KINDS = { 'text-delta': 'text', 'reasoning-delta': 'reasoning' }
const SILENCE_MS = 30_000

export function watchAgents() {
  onLogged((session, event) => {
    const thread = threads.get(session.id)
    if (!thread) return relayChild(session, event)
    if (event.type === 'turn/start') {
      Object.assign(thread, {
        turnRoute: thread.route,
        lastTurnSeq: event.seq,
        busySince: thread.busySince ?? event.time,
      })
      fitCompaction(thread.route, thread.model)
    }
    if (event.type === 'compaction/start' || event.type === 'compaction/end')
      thread.isCompacting = event.type === 'compaction/start'
    if (event.type === 'subagent/catalog') thread.children.add(event.data.childId)
    const slim = thread.translate(event, thread.turnRoute?.provider)
    if (event.type === 'turn/end') Object.assign(thread, { turnRoute: undefined, awaitsUser: false })
    // The editor already shows what the user has just sent.
    if (slim?.type === 'user-message' || slim?.type === 'attached-files') slim.blocks = []
    if (slim) emit(session.id, slim)
    if (event.type === 'assistant/message' || event.type === 'compaction/end') emit(session.id, () => usageOf(session))
  })

  const childTranslators = new WeakMap()
  function relayChild(session, event) {
    const thread = threadServedBy(session)
    if (!thread) return
    if (session.header.parentSession === thread.id) thread.children.add(session.id)
    if (!childTranslators.has(session)) childTranslators.set(session, translator(thread.agent))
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

  on('subagent/end', ({ id: child, stopReason: reason, lastAssistantMessage: blocks }) => {
    for (const { id, children } of threads.values()) {
      if (children.has(child)) emit(id, { type: 'subagent-ended', child, reason, blocks })
    }
  })

  // `global` spares each piece of a reply dsh's check of our scope, which costs more than the listener does.
  on('agent/assistant-stream', followStream, { global: true })
}

function followStream({ agent, frame }) {
  const thread = threads.get(agent.id)
  if (!thread) return
  if (frame.type !== 'chunk') clearTimeout(thread.stream?.silence)
  if (frame.type === 'start') {
    const silence = setTimeout(
      () => emit(thread.id, { type: 'model-silent', seconds: SILENCE_MS / 1000 }),
      SILENCE_MS,
    ).unref()
    thread.stream = { turn: frame.turn, step: frame.step, half: '', named: new Set(), silence }
  }
  if (frame.type !== 'chunk') return
  const { chunk } = frame
  const { stream } = thread
  const { turn, step } = stream
  stream.silence.refresh()
  if (chunk.type in DELTA_KINDS) {
    // An emoji can be split between two deltas, and half of one is not text.
    const joined = stream.half + chunk.text
    stream.half = /[\ud800-\udbff]/.test(joined.slice(-1)) ? joined.slice(-1) : ''
    const text = stream.half ? joined.slice(0, -1) : joined
    if (text) emit(thread.id, { type: 'delta', turn, step, kind: DELTA_KINDS[chunk.type], text })
  } else if (chunk.type === 'tool-call-delta' && chunk.name && !stream.named.has(chunk.index)) {
    stream.named.add(chunk.index)
    emit(thread.id, { type: 'call-announced', turn, step, name: chunk.name })
  }
}
