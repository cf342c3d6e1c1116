// Opens and closes threads: a live agent, its model route and its MCP servers.
import { catalogueSent, modelFacts } from '../providers/catalogue.mjs'
import { translator } from '../log/events.mjs'
import { findThread, readLog } from '../log/history.mjs'
import { emit, refusal } from '../link/link.mjs'
import { connectServers } from '../tools/mcp.mjs'
import { isOld, migrate } from '../log/migration.mjs'
import { reloadProviders } from '../providers/patches.mjs'
import { findInFolder, followProject } from './project.mjs'
import { defaultRoute, loggedRoute } from '../providers/routes.mjs'
import { checked, modules, service } from '../services.mjs'
import { listSkills } from '../tools/skills.mjs'
import { findSkills, sendState } from './state.mjs'
import { halt, occupation } from './stopping.mjs'
import { store } from '../log/storing.mjs'
import { threadOf, threads } from './threads.mjs'
import { briefly } from '../link/waiting.mjs'

async function creation({ threadId, how, source, cwd, mayMigrate }) {
  if (how === 'new') return { sessionId: threadId, meta: { cwd } }
  if (how === 'resume') {
    const header = await findInFolder({ threadId, cwd })
    if (await isOld(header)) await (mayMigrate ? migrate(header) : Promise.reject(refusal('OldFormat', threadId)))
    return { resumeSessionId: threadId }
  }
  await findThread(source)
  const { events } = await readLog(source)
  const seed = modules['dsh-session'].buildForkSeed(events, events.length - 1)
  const meta = { cwd, parentSession: source, isSeeded: true }
  return { sessionId: threadId, meta, seed, inheritedEventCount: events.length }
}

/** Takes dsh's lock on the thread. Returns the length of its log; its state is in the feed by then. */
async function open(request) {
  const { threadId: id, how, servers, folders, briefing, usesBuffers } = request
  const [options, route] = await Promise.all([
    creation(request),
    reloadProviders().then(() => defaultRoute(request.route)),
  ])
  const idle = { skills: [], servers: [], children: new Set(), admissions: new Map(), stopping: 0 }
  const blank = { id, route, folders, briefing, usesBuffers, ...idle }
  const thread = /** @type {import('./threads.mjs').Thread} */ (blank)
  function setup(agentCtx, agent) {
    thread.agent = checked('agent', agent)
    thread.route = loggedRoute(checked('session', agent.session).snapshotEvents()) ?? route
    modules['dsh-agent'].installModelSelection(agentCtx, {
      // One turn keeps one model: a provider cannot continue another's tool loop.
      get current() {
        return thread.turnRoute ?? thread.route
      },
    })
    connectServers(thread, agentCtx, servers)
  }
  const agentOptions = { provider: route.provider, model: route.model }
  const made = await service('agents')[how === 'resume' ? 'resume' : 'create']({ ...options, agentOptions, setup })
  const handle = checked('agentHandle', made)
  if (how !== 'new') await followProject(thread, request.cwd)
  const [model] = await Promise.all([modelFacts(thread.route), briefly(findSkills(thread)), catalogueSent()])
  Object.assign(thread, { model, dispose: () => handle.dispose(), translate: translator(thread.agent) })
  threads.set(id, thread)
  if (how === 'fork') await store(thread.agent)
  sendState(thread)
  return thread.agent.session.seq
}

/** As `open`, but with no lock and no agent: the state is folded from the log. */
async function read({ threadId, cwd, route: wanted }) {
  const header = await findInFolder({ threadId, cwd })
  const { events, inherited } = await readLog(threadId)
  const { values } = service('sessionProjections').restore({}, events, 0, header, inherited).snapshot
  const route = loggedRoute(events) ?? (await defaultRoute(wanted))
  const folder = values.workingDirectory ?? cwd
  const [model, skills] = await Promise.all([modelFacts(route), briefly(listSkills(folder)), catalogueSent()])
  emit(threadId, {
    type: 'state',
    cwd: folder,
    route,
    model,
    planning: values.plan?.active,
    preset: values.permissions?.currentValue,
    goal: values.goal && { ...values.goal.goal, roundsStarted: values.goal.roundsStarted },
    title: values.title,
    commands: service('commands').list(),
    skills,
  })
  return events.length
}

export async function close({ threadId }) {
  const thread = threads.get(threadId)
  if (!thread) return
  try {
    await halt(thread)
    await service('subagents')?.drainDescendants([thread.agent])
    await store(thread.agent)
    // dsh does not wait for its own last write of the cache, which orders the list of threads.
    await service('sessionProjectionCache')
      ?.write(thread.agent.session)
      .catch(() => {})
  } finally {
    threads.delete(threadId)
    await thread.dispose()
  }
}

/** Closes the thread unless that would cut something short, and then says what. */
async function release({ threadId }) {
  return occupation(threadOf(threadId)) ?? close({ threadId })
}

export const methods = { open, read, close, release }
