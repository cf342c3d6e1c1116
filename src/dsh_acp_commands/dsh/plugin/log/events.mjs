// Turns dsh's durable events into the slim ones of dsh/events.py, the same way live and in replay.
import { attempt } from '../link/errors.mjs'
import { feedEvent } from '../link/link.mjs'
import { cutShort } from '../link/text.mjs'
import { whyUnreachable } from '../providers/connections.mjs'
import { addressOf } from '../providers/facts.mjs'
import { modules, service } from '../services.mjs'
import { tokensIn } from './charges.mjs'
import { ATTACHED_FILES, AWAITS_USER, textOf } from './messages.mjs'
import { recordIn } from './records.mjs'
import { followReports } from './reports.mjs'
import { stillStreaming } from './streaming.mjs'

/** @import { Block, FeedEvent, Job } from '../link/types.js' */
/** @import { Logged, LoggedType } from '../services.mjs' */

// dsh tells only the model, and only in these words.
const INSTRUCTIONS_CUT = /^Workspace instruction budget \d+ bytes: (.*)/m

/** What a failed or interrupted model call streamed. Its message, if there is one, leaves some of that out. */
function streamedBlocks(stream) {
  const blocks = new Map()
  for (const { chunk } of modules['dsh-llm'].expandAssistantStream(stream)) {
    if (!chunk.type.endsWith('-delta')) continue
    const block = blocks.get(chunk.index) ?? { type: chunk.type.slice(0, -6), text: '', id: chunk.id }
    blocks.set(chunk.index, { ...block, name: block.name || chunk.name, text: block.text + (chunk.text ?? '') })
  }
  return [...blocks.values()]
}

/** @returns {FeedEvent | undefined} */
function ownRecord(event) {
  const [check, checked] = [recordIn(event, 'check'), recordIn(event, 'check-end')]
  if (recordIn(event, 'goal-run')) return { type: 'goal-run-started' }
  if (recordIn(event, 'note')) return { type: 'noted', text: event.data.text }
  if (check) {
    const { id, name, command } = check
    return {
      type: 'nested-call',
      call: { type: 'tool-call', id, name, input: { command }, view: { card: 'terminal', title: command } },
    }
  }
  if (checked) {
    const { id: callId, timedOut, output, shouldFail } = checked
    const hasRightlyFailed = shouldFail && checked.exitCode > 0
    const exitCode = hasRightlyFailed ? 0 : checked.exitCode
    const text = timedOut ? `${output}\n[ended at its deadline]` : output
    const view = { card: 'terminal', output: text, exitCode, signal: exitCode == null ? 'SIGTERM' : undefined }
    return { type: 'tool-result', callId, blocks: [], view }
  }
  const [undo, redo] = [recordIn(event, 'undo'), recordIn(event, 'redo')]
  if (undo) return { type: 'undone', prompts: undo.prompts }
  return redo ? { type: 'redone', prompts: redo.prompts, messages: redo.messages } : undefined
}

/** Returns a function to call with each event of one session, in order. */
export function translator(agent) {
  const calls = new Map()
  const sentByCommands = new Set()
  const typed = new Set()
  /** @type {Map<string, Job>} */
  const jobs = new Map()
  const lines = new Map()
  let commandsRunning = 0
  let wasStopped = false
  let provider
  let focus
  let streamed = ''
  let isUnshown = false
  /** @type {ReturnType<typeof followReports>} */
  let reports = {}
  const present = (name, side, ...inputs) =>
    attempt(() =>
      service('tools')
        .get(name, agent)
        [side](...inputs),
    )
  const parse = (text) => attempt(() => JSON.parse(text))

  /** @returns {Block} */
  function block(content) {
    if (content.type !== 'tool-call') return content
    const input = parse(content.arguments)
    const { type, id, name } = content
    return { type, id, name, input, view: present(name, 'presentCall', input) }
  }

  /** @returns {Block} */
  function withPath(content) {
    if (content.type !== 'file') return content
    const { type, attachment } = content
    return { type, attachment, path: attempt(() => service('attachments').fileHostPath(attachment)) }
  }

  /** @returns {FeedEvent} */
  function result(callId, name, input, { content, isError, meta }) {
    const view = present(name, 'presentResult', input, { content, isError, meta })
    const [job, line] = [jobs.get(callId), lines.get(callId)]
    jobs.delete(callId)
    lines.delete(callId)
    return {
      type: 'tool-result',
      callId,
      blocks: content,
      isError,
      view,
      job,
      line,
      awaitsUser: name === 'ask_user_question' && isError && content.some(({ text }) => text?.includes(AWAITS_USER)),
      overwrote: meta?.operation === 'update',
    }
  }

  /** @returns {FeedEvent} */
  function unfinished({ turn, step, stream }) {
    return { type: 'reply', turn, step, failed: true, blocks: streamedBlocks(stream ?? []) }
  }

  /** @type {{ [Type in LoggedType]?: (data: any, event: any) => FeedEvent | undefined }} */
  const translations = {
    'turn/start': () => feedEvent({ type: 'turn-started' }),
    'plan/mode': ({ active }) => feedEvent({ type: 'plan-mode-changed', active }),
    'turn/end': ({ reason }, { time }) => {
      // dsh aborts the turn of an account whose sign-in has run out, with no error.
      const signedOut = reason.reason?.reason === 'deepseek-account/signed-out' && { code: 'ACCOUNT_SIGN_IN_REQUIRED' }
      const error = reason.error ?? signedOut
      const address = error ? addressOf(provider) : undefined
      return feedEvent({
        type: 'turn-ended',
        reason: reason.kind,
        lastWords: reason.kind === 'interrupted' ? streamed : undefined,
        error: error ? { ...error, provider, address, cause: whyUnreachable(address, time) } : undefined,
      })
    },
    'request/header': ({ header }) => void (provider = header.config.provider),
    'agent/inbox/spliced': ({ inserted = [] }) => {
      if (commandsRunning > 0) for (const message of inserted) sentByCommands.add(message.id)
      return undefined
    },
    'user/message': ({ id, content, source }) => {
      const byCommand = sentByCommands.delete(id) && !typed.delete(id)
      if (source.kind === 'user') return feedEvent({ type: 'user-message', blocks: content.map(withPath), byCommand })
      if (source.kind === ATTACHED_FILES) return feedEvent({ type: 'attached-files', blocks: content })
      const [, what] = (source.kind === 'agent-instructions' && INSTRUCTIONS_CUT.exec(textOf(content))) || []
      if (what) return feedEvent({ type: 'instructions-cut', what })
      if (source.kind === 'goal' && source.round > 0) return feedEvent({ type: 'goal-round', round: source.round })
    },
    'assistant/attempt': unfinished,
    'assistant/message': (data) => {
      if (data.interrupted && data.stream?.length) return unfinished(data)
      return feedEvent({
        type: 'reply',
        turn: data.turn,
        step: data.step,
        blocks: data.message.content.map(block),
        tokens: tokensIn(data.usage),
        outputTokens: data.usage?.outputTokens,
      })
    },
    'tool/call': (call, { seq }) => {
      calls.set(seq, call)
      return feedEvent({ type: 'tool-started', callId: call.callId })
    },
    'tool/result': ({ message: { toolCallId, content, isError }, meta }, { sourceEventSeqs: [seq] = [] }) => {
      const call = calls.get(seq)
      calls.delete(seq)
      return result(toolCallId, call?.name, parse(call?.arguments), { content, isError, meta })
    },
    'tool/ptc-dispatch-start': ({ subCallId: id, name, arguments: input }) =>
      feedEvent({
        type: 'nested-call',
        call: { type: 'tool-call', id, name, input, view: present(name, 'presentCall', input) },
      }),
    'tool/ptc-dispatch': (data) => result(data.subCallId, data.name, data.arguments, data),
    'job/registered': ({ jobId: id, toolCall }) =>
      void (toolCall && jobs.set(toolCall.callId, { id, status: 'running' })),
    'job/settled': ({ jobId: id, toolCall, status, detail }) => {
      // Until its call has a result, the ending goes with that.
      if (jobs.get(toolCall?.callId)?.id !== id) return feedEvent({ type: 'job-ended', job: { id, status, detail } })
      jobs.set(toolCall.callId, { id, status, detail })
    },
    'todo/write': ({ todos }) => feedEvent({ type: 'todos', todos }),
    'goal/change': ({ goal, operation }) => feedEvent({ type: 'goal-changed', goal, operation, report: reports.report }),
    'command/run': ({ commandId, name, args }) => {
      commandsRunning += 1
      const typed = name === 'compact' && focus ? ` ${focus}` : args
      const started = feedEvent({ type: 'command-started', id: commandId, name, args: typed, isUnshown })
      focus = undefined
      isUnshown = false
      return started
    },
    'command/done': ({ commandId, kind, text }) => {
      commandsRunning = 0
      return feedEvent({ type: 'command-done', id: commandId, failed: kind === 'error', text })
    },
    // dsh logs this at each reopening. A crash may have left a command with no end.
    'session/end-seed': () => void (commandsRunning = 0),
    'feedback/record': ({ text }) => feedEvent({ type: 'feedback', text }),
    'compaction/start': ({ compactionId }) => {
      wasStopped = false
      return feedEvent({ type: 'compaction-started', id: compactionId })
    },
    'compaction/summary': ({ summary }) => feedEvent({ type: 'compaction-summary', blocks: summary }),
    'compaction/end': ({ error }) => feedEvent({ type: 'compaction-ended', error, wasStopped }),
    'session/title': ({ title }) => feedEvent({ type: 'title', title }),
    'llm/retry': ({ retry, maxRetries, delayMs, failure }) =>
      feedEvent({ type: 'retry', retry, maxRetries, delayMs, failure }),
    'subagent/catalog': ({ childId, label }) => feedEvent({ type: 'subagent-started', child: childId, label }),
    'working-directory/change': ({ cwd }) => feedEvent({ type: 'moved', cwd }),
  }

  return (/** @type {Logged} */ event, liveProvider = provider) => {
    provider = liveProvider
    focus = recordIn(event, 'focus')?.text ?? focus
    streamed = stillStreaming(streamed, event)
    // A replacement rewrites what the model sees after a compaction. It is not something that happened.
    if (event.surfaceOp?.op === 'replace') return undefined
    if (recordIn(event, 'line')) lines.set(event.data.callId, event.data.line)
    if (recordIn(event, 'typed')) typed.add(event.data.messageId)
    if (recordIn(event, 'stop')) wasStopped = true
    if (recordIn(event, 'unshown')) isUnshown = true
    reports = followReports(reports, event)
    const reported = reports.report && feedEvent({ type: 'goal-reported', report: reports.report })
    /** @type {FeedEvent | undefined} */
    const slim = translations[event.type]?.(event.data, event) ?? reported ?? ownRecord(event)
    return slim && { ...cutShort(slim), seq: event.seq, timeMs: event.time }
  }
}
