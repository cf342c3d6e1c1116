// Gives a thread work, waits for all of it to end, and stops it.
import { ATTACHED_FILES } from './events.mjs'
import { endJob, jobsOf } from './jobs.mjs'
import { refusal } from './link.mjs'
import { message, textMessage } from './messages.mjs'
import { appendRecord } from './records.mjs'
import { on, service } from './services.mjs'
import { store } from './storing.mjs'
import { focuses, takesFocus } from './taps/compaction.mjs'
import { threadOf } from './threads.mjs'

/** @typedef {import('./threads.mjs').Thread} Thread */

function armedGoal(agent) {
  const goal = service('goals')?.get(agent)
  return goal?.phase === 'active' && goal.activation === 'armed' ? goal : undefined
}

async function abortAdmissions(admissions) {
  for (const { controller } of admissions) controller.abort()
  await Promise.allSettled(admissions.map(({ done }) => done))
}

/** dsh logs a compaction that was stopped as one that failed. */
function markCompactionStopped(/** @type {Thread} */ thread) {
  if (thread.isCompacting) appendRecord(thread.agent.session, 'stop', {})
}

/** Cancelling alone misses a goal between two rounds, every subagent and every job. */
export async function halt(/** @type {Thread} */ thread) {
  const { agent } = thread
  function cancel() {
    const goal = armedGoal(agent)
    if (goal) service('goals').pause(agent, { id: goal.id, revision: goal.revision })
    agent.cancel({ kind: 'user' })
  }
  thread.stopping += 1
  try {
    markCompactionStopped(thread)
    cancel()
    // A server that an earlier prompt started goes on. A workflow would keep the model at work.
    const isOurs = ({ kind, status, startedAt }) =>
      status === 'running' && (kind === 'workflow' || startedAt >= thread.busySince)
    const notices = await Promise.all(
      jobsOf(agent)
        .filter(isOurs)
        .map((job) => endJob(agent, job)),
    )
    await abortAdmissions([...thread.admissions.values()])
    let children
    do {
      cancel()
      children = [...thread.children]
      await service('subagents')?.drainChildren(agent, children)
      cancel()
      await agent.whenIdle()
    } while (thread.children.size > children.length)
    for (const tellModel of notices) tellModel()
  } finally {
    thread.busySince = undefined
    thread.stopping -= 1
  }
}

/** What closing the thread would cut short, if anything. */
export function occupation(/** @type {Thread} */ { agent }) {
  if (agent.status !== 'idle' || armedGoal(agent)) return { working: true }
  const job = jobsOf(agent).find(({ finishedAt }) => !finishedAt)
  return job && { job: job.label }
}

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

/** Makes `action` abortable under the ticket that the Python side gave it. */
const admission = (action) => async (request) => {
  const thread = threadOf(request.threadId)
  const controller = new AbortController()
  const done = action(thread, request, controller.signal)
  thread.admissions.set(request.ticket, { controller, done })
  return done.finally(() => thread.admissions.delete(request.ticket))
}

// Not from the user: dsh runs any skill that a user's message names, even deep inside a file.
function injectFiles(agent, files) {
  if (files.length === 0) return
  const attached = textMessage(ATTACHED_FILES, ...files)
  agent.inject(attached)
  return attached
}

async function admit(parts) {
  const attachments = service('attachments')
  const stored = async (part) =>
    part.type === 'file' ? { type: 'file', attachment: await attachments.admitEncodedFile(part) } : part
  try {
    return await attachments.admitPromptContent(await Promise.all(parts.map(stored)))
  } catch (error) {
    throw refusal(`Attachment:${error.code}`, error.message)
  }
}

async function prompt(/** @type {Thread} */ { agent }, { parts, files, steer }, signal) {
  const content = parts.every(({ type }) => type === 'text') ? parts : await admit(parts)
  signal.throwIfAborted()
  injectFiles(agent, files)
  agent[steer ? 'steer' : 'followup'](message('user', content))
}

async function command(/** @type {Thread} */ thread, { line, images, files }, signal) {
  const { agent } = thread
  const before = { armed: armedGoal(agent), idle: agent.status === 'idle', seq: agent.session.seq }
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
  if (!before.armed && armedGoal(agent)) return 'goal'
  const events = agent.session.snapshotEvents(before.seq)
  const sent = events.some(({ data }) => data.inserted?.some(({ source }) => source.kind === 'user'))
  const woke = before.idle && !before.armed && agent.status !== 'idle'
  return sent || woke || events.some(({ type }) => type === 'subagent/catalog') ? 'turn' : 'none'
}

/** dsh's /compact takes no argument, so the focus goes to its summary by another way. */
async function compact(/** @type {Thread} */ thread, { focus, instruction }, signal) {
  if (!takesFocus()) throw refusal('Lacking', 'compaction.summarize')
  appendRecord(thread.agent.session, 'focus', { text: focus })
  focuses.set(thread.agent, instruction)
  return command(thread, { line: '/compact', images: [], files: [] }, signal).finally(() =>
    focuses.delete(thread.agent),
  )
}

/** Resolves once the agent and its subagents are idle. Tells whether a goal will go on regardless. */
async function settle({ threadId, awaitGoal }) {
  const thread = threadOf(threadId)
  const { agent } = thread
  for (;;) {
    await agent.whenIdle()
    if (!awaitGoal && armedGoal(agent)) return store(agent).then(() => true)
    const { seq } = agent.session
    const waited = await service('subagents')?.waitForChildren(agent)
    if (waited || agent.status !== 'idle' || agent.session.seq !== seq) continue
    await (armedGoal(agent) ? new Promise((wake) => watchers.add(wake)) : store(agent))
    if (agent.status === 'idle' && !armedGoal(agent) && agent.session.seq === seq) break
  }
  thread.busySince = undefined
  return false
}

/** Logs one of our own commands as dsh logs its own, so that a reopened thread shows it. */
function recordCommand({ threadId, commandId, name, args, text }) {
  const { agent } = threadOf(threadId)
  agent.session.append('command/run', { commandId, name, args, source: { kind: 'user' } })
  agent.session.append('command/done', { commandId, kind: 'success', text })
  return store(agent)
}

function abort({ threadId, ticket }) {
  const thread = threadOf(threadId)
  if (thread.admissions.has(ticket)) markCompactionStopped(thread)
  return abortAdmissions([thread.admissions.get(ticket) ?? []].flat())
}

async function stop({ threadId }) {
  await halt(threadOf(threadId))
  await store(threadOf(threadId).agent)
}

export const methods = {
  prompt: admission(prompt),
  command: admission(command),
  compact: admission(compact),
  abort,
  stop,
  occupation: ({ threadId }) => occupation(threadOf(threadId)),
  settle,
  recordCommand,
}
