// Gives a thread work, and waits for all of it to end.
import { refusal } from '../link/errors.mjs'
import { ask } from '../link/link.mjs'
import { threadOf } from '../live/threads.mjs'
import { ATTACHED_FILES, message, NOTICE, textMessage } from '../log/messages.mjs'
import { appendRecord } from '../log/records.mjs'
import { store } from '../log/storing.mjs'
import { on, service } from '../services.mjs'
import { withFocus } from '../taps/compaction.mjs'
import { armedGoal } from '../thread/goal.mjs'
import { jobsOf } from '../tools/jobs.mjs'
import { abortable, markSettled } from './stopping.mjs'

/** @import { AsyncMethod, Method, Params, Result } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */

const watchers = new Set()

export function watch() {
  function wakeAll() {
    for (const wake of watchers) wake()
    watchers.clear()
  }
  on('agent/status', wakeAll)
  on('goal/changed', wakeAll)
  on('goal/activation-changed', wakeAll)
}

// They must not come from the user: dsh runs any skill that a user's message names, even deep inside a file.
function injectFiles(agent, files) {
  if (files.length === 0) return
  const attached = textMessage(ATTACHED_FILES, ...files)
  agent.inject(attached)
  return attached
}

async function admit(/** @type {Params<'prompt'>['parts']} */ parts) {
  const attachments = service('attachments')
  const stored = async (part) =>
    part.type === 'file' ? { type: 'file', attachment: await attachments.admitEncodedFile(part) } : part
  try {
    return await attachments.admitPromptContent(await Promise.all(parts.map(stored)))
  } catch (error) {
    throw refusal(`Attachment:${error.code}`, error.message)
  }
}

async function sendMessage(/** @type {Params<'prompt'>} */ { threadId, ticket, parts, files, steer }, signal) {
  const { agent, work } = threadOf(threadId)
  const content = parts.every(({ type }) => type === 'text') ? parts : await admit(parts)
  signal.throwIfAborted()
  injectFiles(agent, files)
  const typed = message('user', content)
  // In the log, a message that comes while a command runs looks like one that the command sent.
  if ([...work.admissions.keys()].some((other) => other !== ticket))
    appendRecord(agent.session, 'typed', { messageId: typed.id })
  agent[steer ? 'steer' : 'followup'](typed)
}

/** @type {(request: Params<'command'>, signal: AbortSignal) => Promise<Result<'command'>>} */
async function runCommand({ threadId, line, images, files }, signal) {
  const thread = threadOf(threadId)
  const { agent } = thread
  const before = { armed: armedGoal(thread), idle: agent.status === 'idle', seq: agent.session.seq }
  // First, because the command may start its turn before it returns.
  const attached = injectFiles(agent, files)
  const outcome = await service('commands')
    .execute(agent, line, images, signal)
    .catch((error) => {
      // dsh has logged a handler's failure as the command's reply.
      if (!agent.session.snapshotEvents(before.seq).some(({ type }) => type === 'command/done')) throw error
      return { result: { kind: 'error' } }
    })
  const failed = outcome?.result.kind !== 'success'
  if (failed && attached) agent.inbox.remove(attached.id)
  if (!outcome) throw refusal('UnknownCommand', line)
  await store(agent)
  if (failed) return 'failed'
  if (!before.armed && armedGoal(thread)) return 'goal'
  const events = agent.session.snapshotEvents(before.seq)
  const sent = events.some(({ data }) => data.inserted?.some(({ source }) => source.kind === 'user'))
  const woke = before.idle && !before.armed && agent.status !== 'idle'
  return sent || woke || events.some(({ type }) => type === 'subagent/catalog') ? 'turn' : 'none'
}

/** @type {AsyncMethod<'prompt'>} */
const prompt = (request) =>
  abortable(threadOf(request.threadId), request.ticket, (signal) => sendMessage(request, signal))

/** @type {AsyncMethod<'command'>} */
const command = (request) =>
  abortable(threadOf(request.threadId), request.ticket, (signal) => runCommand(request, signal))

/**
 * dsh's /compact takes no argument, so the focus goes to its summary by another way.
 * @type {AsyncMethod<'compact'>}
 */
function compact({ threadId, ticket, focus, instruction }) {
  const thread = threadOf(threadId)
  return withFocus(thread, instruction, () => {
    appendRecord(thread.agent.session, 'focus', { text: focus })
    return command({ threadId, ticket, line: '/compact', images: [], files: [] })
  })
}

/**
 * A prompt is waited for twice, once for its turn's start and once for its admission. One wait serves both.
 * @type {AsyncMethod<'settle'>}
 */
function settle({ threadId, awaitGoal }) {
  const thread = threadOf(threadId)
  if (!awaitGoal) return untilSettled(thread, false)
  return (thread.work.settling ??= untilSettled(thread, true).finally(() => (thread.work.settling = undefined)))
}

/** A completed goal is judged once more, on the files as all its work has left them. */
function verdictOn(/** @type {Thread} */ thread) {
  const { goal } = thread
  const { verdict } = goal
  verdict.asking ??= abortable(thread, 'verdict', (signal) => ask(thread.id, 'goal-ending', {}, signal))
  return verdict.asking.then(() => goal.verdict === verdict && (goal.verdict = undefined))
}

/** Gives the model one more turn if the process is about to end a job. Returns whether it did. */
function warnedOfJobs(/** @type {Thread} */ { agent, work, goal }) {
  const warning = work.jobWarning
  work.jobWarning = undefined
  const jobs = warning ? jobsOf(agent).filter(({ finishedAt }) => !finishedAt) : []
  if (jobs.length === 0) return false
  const lastEnd = agent.session.snapshotEvents().findLast(({ type }) => type === 'turn/end')
  const hasFallenShort = goal.isReportDue && !goal.verdict
  if (hasFallenShort || lastEnd?.data.reason.kind !== 'completed') return false
  goal.isClosing = Boolean(goal.verdict)
  agent.followup(textMessage(NOTICE, warning, jobs.map(({ id, label }) => `${id}: ${label}`).join('\n')))
  return true
}

async function untilSettled(/** @type {Thread} */ thread, awaitGoal) {
  const { agent, work } = thread
  for (;;) {
    await Promise.allSettled(work.stops)
    await agent.whenIdle()
    if (!awaitGoal && armedGoal(thread)) return store(agent).then(() => true)
    const { seq } = agent.session
    const waited = await service('subagents')?.waitForChildren(agent)
    if (waited || agent.status !== 'idle' || agent.session.seq !== seq) continue
    const hasGoal = Boolean(armedGoal(thread))
    if (!hasGoal && warnedOfJobs(thread)) continue
    if (thread.goal.verdict) {
      await verdictOn(thread)
      continue
    }
    await (hasGoal ? new Promise((wake) => watchers.add(wake)) : store(agent))
    if (agent.status === 'idle' && !armedGoal(thread) && agent.session.seq === seq && work.stops.size === 0) break
  }
  markSettled(thread)
  return false
}

/**
 * Logs one of our own commands as dsh logs its own, so that a reopened thread shows it.
 * @type {Method<'recordCommand'>}
 */
function recordCommand({ threadId, commandId, name, args }) {
  threadOf(threadId).agent.session.append('command/run', { commandId, name, args, source: { kind: 'user' } })
}

/** @type {AsyncMethod<'recordReply'>} */
function recordReply({ threadId, commandId, text, failed }) {
  const { agent } = threadOf(threadId)
  agent.session.append('command/done', { commandId, kind: failed ? 'error' : 'success', text })
  return store(agent)
}

/** @type {Method<'hideNextCommand'>} */
const hideNextCommand = ({ threadId }) => appendRecord(threadOf(threadId).agent.session, 'unshown', {})

/** @type {Method<'warnOfJobs'>} */
const warnOfJobs = ({ threadId, text }) => void (threadOf(threadId).work.jobWarning = text)

export const methods = {
  hideNextCommand,
  warnOfJobs,
  prompt,
  command,
  compact,
  settle,
  recordCommand,
  recordReply,
}
