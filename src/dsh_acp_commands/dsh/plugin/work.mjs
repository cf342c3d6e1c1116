// Gives a thread work, waits for all of it to end, and stops it.
import { ATTACHED_FILES } from './events.mjs'
import { refusal } from './link.mjs'
import { modules, on, service } from './services.mjs'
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

/** Cancelling alone misses a goal between two rounds, and every subagent. */
export async function halt(/** @type {Thread} */ thread) {
  const { agent } = thread
  function cancel() {
    const goal = armedGoal(agent)
    if (goal) service('goals').pause(agent, { id: goal.id, revision: goal.revision })
    agent.cancel({ kind: 'user' })
  }
  thread.stopping += 1
  try {
    cancel()
    await abortAdmissions([...thread.admissions.values()])
    let children
    do {
      cancel()
      children = [...thread.children]
      await service('subagents')?.drainChildren(agent, children)
      cancel()
      await agent.whenIdle()
    } while (thread.children.size > children.length)
  } finally {
    thread.stopping -= 1
  }
}

/** What closing the thread would cut short, if anything. */
export function occupation(/** @type {Thread} */ { agent }) {
  if (agent.status !== 'idle' || armedGoal(agent)) return { working: true }
  const job = service('jobs')?.list(agent.id).find(({ finishedAt, owner }) => owner && !finishedAt)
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
  const content = files.map((text) => ({ type: 'text', text }))
  const message = modules['dsh-llm'].createUserMessage({ content, source: { kind: ATTACHED_FILES } })
  agent.inject(message)
  return message
}

async function prompt(/** @type {Thread} */ { agent }, { parts, files, steer }, signal) {
  const hasImages = parts.some((part) => part.type === 'image')
  const content = !hasImages ? parts : await service('attachments').admitPromptContent(parts).catch((error) => {
    throw refusal('BadImage', error.message)
  })
  signal.throwIfAborted()
  injectFiles(agent, files)
  agent[steer ? 'steer' : 'followup'](modules['dsh-llm'].createUserMessage({ content, source: { kind: 'user' } }))
}

async function command(/** @type {Thread} */ thread, { line, images, files }, signal) {
  const { agent } = thread
  const before = { armed: armedGoal(agent), idle: agent.status === 'idle', seq: agent.session.seq }
  // First, because the command may start its turn before it returns.
  const attached = injectFiles(agent, files)
  const outcome = await service('commands').execute(agent, line, images, signal).catch((error) => {
    // dsh has logged a handler's failure as the command's reply.
    if (!agent.session.snapshotEvents(before.seq).some(({ type }) => type === 'command/done')) throw error
    return { result: { kind: 'error' } }
  })
  const failed = outcome?.result.kind !== 'success'
  if (failed && attached) agent.inbox.remove(attached.id)
  if (!outcome) throw refusal('UnknownCommand', line)
  if (!before.armed && armedGoal(agent)) return 'goal'
  const events = agent.session.snapshotEvents(before.seq)
  const sent = events.some(({ data }) => data.inserted?.some(({ source }) => source.kind === 'user'))
  const woke = before.idle && !before.armed && agent.status !== 'idle'
  return sent || woke || events.some(({ type }) => type === 'subagent/catalog') ? 'turn' : 'none'
}

/** Resolves once the agent and its subagents are idle. Tells whether a goal will go on regardless. */
async function settle({ threadId, awaitGoal }) {
  const { agent } = threadOf(threadId)
  for (;;) {
    await agent.whenIdle()
    if (!awaitGoal && armedGoal(agent)) return true
    const { seq } = agent.session
    const waited = await service('subagents')?.waitForChildren(agent)
    if (waited || agent.status !== 'idle' || agent.session.seq !== seq) continue
    if (!armedGoal(agent)) return false
    await new Promise((wake) => watchers.add(wake))
  }
}

/** Logs one of our own commands as dsh logs its own, so that a reopened thread shows it. */
function recordCommand({ threadId, commandId, name, args, text }) {
  const { session } = threadOf(threadId).agent
  session.append('command/run', { commandId, name, args, source: { kind: 'user' } })
  session.append('command/done', { commandId, kind: 'success', text })
}

export const methods = {
  prompt: admission(prompt),
  command: admission(command),
  abort: ({ threadId, ticket }) => abortAdmissions([threadOf(threadId).admissions.get(ticket) ?? []].flat()),
  stop: ({ threadId }) => halt(threadOf(threadId)),
  occupation: ({ threadId }) => occupation(threadOf(threadId)),
  settle,
  recordCommand,
}
