// Gives a thread work, waits for all of it to end, and stops it.
import { ATTACHED_FILES } from './events.mjs'
import { refusal } from './link.mjs'

function armedGoal(ctx, agent) {
  const goal = ctx.get('goals')?.get(agent)
  return goal?.phase === 'active' && goal.activation === 'armed' ? goal : undefined
}

async function abortAdmissions(admissions) {
  for (const { controller } of admissions) controller.abort()
  await Promise.allSettled(admissions.map(({ done }) => done))
}

/** Cancelling alone misses a goal between two rounds, and every subagent. */
export async function halt({ ctx }, thread) {
  const { agent } = thread
  function cancel() {
    const goal = armedGoal(ctx, agent)
    if (goal) ctx.get('goals').pause(agent, { id: goal.id, revision: goal.revision })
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
      await ctx.get('subagents')?.drainChildren(agent, children)
      cancel()
      await agent.whenIdle()
    } while (thread.children.size > children.length)
  } finally {
    thread.stopping -= 1
  }
}

export function workMethods(dsh) {
  const { ctx, llm } = dsh
  const watchers = new Set()
  for (const name of ['agent/status', 'goal/changed', 'goal/activation-changed']) {
    ctx.on(name, () => {
      for (const wake of watchers) wake()
      watchers.clear()
    })
  }

  /** Makes `action` abortable under the ticket that the Python side gave it. */
  const admission = (action) => async (request) => {
    const thread = dsh.thread(request.threadId)
    const controller = new AbortController()
    const done = action(thread, request, controller.signal)
    thread.admissions.set(request.ticket, { controller, done })
    return done.finally(() => thread.admissions.delete(request.ticket))
  }

  // Not from the user: dsh runs any skill that a user's message names, even deep inside a file.
  function injectFiles(agent, files) {
    if (files.length === 0) return
    const content = files.map((text) => ({ type: 'text', text }))
    const message = llm.createUserMessage({ content, source: { kind: ATTACHED_FILES } })
    agent.inject(message)
    return message
  }

  async function prompt({ agent }, { parts, files, steer }, signal) {
    const hasImages = parts.some((part) => part.type === 'image')
    const content = !hasImages ? parts : await ctx.get('attachments').admitPromptContent(parts).catch((error) => {
      throw refusal('BadImage', error.message)
    })
    signal.throwIfAborted()
    injectFiles(agent, files)
    agent[steer ? 'steer' : 'followup'](llm.createUserMessage({ content, source: { kind: 'user' } }))
  }

  async function command(thread, { line, images, files }, signal) {
    const { agent } = thread
    const before = { armed: armedGoal(ctx, agent), idle: agent.status === 'idle', seq: agent.session.seq }
    // First, because the command may start its turn before it returns.
    const attached = injectFiles(agent, files)
    const outcome = await ctx.get('commands').execute(agent, line, images, signal).catch((error) => {
      // dsh has logged a handler's failure as the command's reply.
      if (!agent.session.snapshotEvents(before.seq).some(({ type }) => type === 'command/done')) throw error
      return { result: { kind: 'error' } }
    })
    const failed = outcome?.result.kind !== 'success'
    if (failed && attached) agent.inbox.remove(attached.id)
    if (!outcome) throw refusal('UnknownCommand', line)
    if (!before.armed && armedGoal(ctx, agent)) return 'goal'
    const events = agent.session.snapshotEvents(before.seq)
    const sent = events.some(({ data }) => data.inserted?.some(({ source }) => source.kind === 'user'))
    const woke = before.idle && !before.armed && agent.status !== 'idle'
    return sent || woke || events.some(({ type }) => type === 'subagent/catalog') ? 'turn' : 'none'
  }

  /** Resolves once the agent and its subagents are idle. Tells whether a goal will go on regardless. */
  async function settle({ threadId, awaitGoal }) {
    const { agent } = dsh.thread(threadId)
    for (;;) {
      await agent.whenIdle()
      if (!awaitGoal && armedGoal(ctx, agent)) return true
      const { seq } = agent.session
      const waited = await ctx.get('subagents')?.waitForChildren(agent)
      if (waited || agent.status !== 'idle' || agent.session.seq !== seq) continue
      if (!armedGoal(ctx, agent)) return false
      await new Promise((wake) => watchers.add(wake))
    }
  }

  /** Logs one of our own commands as dsh logs its own, so that a reopened thread shows it. */
  function recordCommand({ threadId, commandId, name, args, text }) {
    const { session } = dsh.thread(threadId).agent
    session.append('command/run', { commandId, name, args, source: { kind: 'user' } })
    session.append('command/done', { commandId, kind: 'success', text })
  }

  return {
    prompt: admission(prompt),
    command: admission(command),
    abort: ({ threadId, ticket }) => abortAdmissions([dsh.thread(threadId).admissions.get(ticket) ?? []].flat()),
    stop: ({ threadId }) => halt(dsh, dsh.thread(threadId)),
    settle,
    recordCommand,
  }
}
