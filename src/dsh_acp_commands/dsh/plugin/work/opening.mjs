// Opens and closes threads: a live agent, its model route and its MCP servers.
import { refusal } from '../link/errors.mjs'
import { emit } from '../link/link.mjs'
import { briefly } from '../link/waiting.mjs'
import { Thread, threadOf, threads } from '../live/threads.mjs'
import { findThread, readLog } from '../log/history.mjs'
import { NOTICE } from '../log/messages.mjs'
import { isOld, migrate } from '../log/migration.mjs'
import { appendRecord, lastRecord } from '../log/records.mjs'
import { lastReportIn } from '../log/reports.mjs'
import { store } from '../log/storing.mjs'
import { stillStreaming } from '../log/streaming.mjs'
import { catalogueSent, modelFacts } from '../providers/catalogue.mjs'
import { reloadProviders } from '../providers/patches.mjs'
import { checked, modules, service } from '../services.mjs'
import { dropVerdict, recallGoal } from '../thread/goal.mjs'
import { installRoute, loggedRoute, refreshFacts } from '../thread/model.mjs'
import { recallNotices, tellModel } from '../thread/notices.mjs'
import { findInFolder, followProject, recordOtherFolders } from '../thread/project.mjs'
import { listSkills } from '../thread/skills.mjs'
import { recallSpending } from '../thread/spending.mjs'
import { findSkills, sendState } from '../thread/state.mjs'
import { recallSummary } from '../thread/summarised.mjs'
import { distrust } from '../tools/environment.mjs'
import { markJobsLost } from '../tools/jobs.mjs'
import { markRead } from '../tools/reading.mjs'
import { removeScratches } from './checks.mjs'
import { connectServers } from './mcp.mjs'
import { halt, occupation } from './stopping.mjs'

/** @import { AsyncMethod, Method, Params } from '../link/types.js' */

async function creation(/** @type {Params<'open'>} */ { threadId, how, source, mayMigrate, project: { cwd } }) {
  if (how === 'new') return { sessionId: threadId, meta: { cwd } }
  if (how === 'resume') {
    const header = await findInFolder(threadId, cwd)
    if (await isOld(header)) await (mayMigrate ? migrate(header) : Promise.reject(refusal('OldFormat', threadId)))
    return { resumeSessionId: threadId }
  }
  await findThread(source)
  const { events } = await readLog(source)
  const seed = modules['dsh-session'].buildForkSeed(events, events.length - 1)
  const meta = { cwd, parentSession: source, isSeeded: true }
  return { sessionId: threadId, meta, seed, inheritedEventCount: events.length }
}

/** @type {AsyncMethod<'open'>} */
async function open(request) {
  const { threadId: id, how, route, project, filesRead } = request
  distrust(project.folders)
  const [options] = await Promise.all([creation(request), reloadProviders()])
  /** @type {Thread} */
  let thread
  function setup(agentCtx, agent) {
    checked('session', checked('agent', agent).session)
    thread = new Thread(agent, project)
    installRoute(thread, agentCtx, route)
    connectServers(thread, agentCtx)
  }
  const agentOptions = { provider: route.provider, model: route.model }
  const handle = await service('agents')[how === 'resume' ? 'resume' : 'create']({ ...options, agentOptions, setup })
  thread.handle = checked('agentHandle', handle)
  if (how !== 'new') await followProject(thread)
  recordOtherFolders(thread)
  const events = thread.agent.session.snapshotEvents()
  thread.hasCalledTools = events.some(({ type }) => type === 'tool/call')
  thread.origin = lastRecord(events, 'origin')
  recallNotices(thread, events)
  recallSpending(thread, events)
  recallSummary(thread, events)
  const lastWords = events.reduce(stillStreaming, '')
  if (lastWords) tellModel(thread, NOTICE, `Your last reply was cut off. The user saw this of it:\n${lastWords}`)
  await Promise.all([refreshFacts(thread), briefly(findSkills(thread)), catalogueSent()])
  // Another plugin may have set a goal during that wait. From here on, the log is followed.
  recallGoal(thread, thread.agent.session.snapshotEvents())
  threads.set(id, thread)
  markRead(thread, filesRead)
  if (how === 'fork') await store(thread.agent)
  sendState(thread)
  return thread.agent.session.seq
}

/**
 * With no agent, the state is folded from the log.
 * @type {AsyncMethod<'read'>}
 */
async function read({ threadId, cwd, route: fallback }) {
  const header = await findInFolder(threadId, cwd)
  const { events, inherited } = await readLog(threadId)
  const { values } = service('sessionProjections').restore({}, events, 0, header, inherited).snapshot
  const route = loggedRoute(events) ?? fallback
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
    isReportDue: lastReportIn(events).isRunOpen,
    title: values.title,
    commands: service('commands').list(),
    skills,
  })
  return events.length
}

/** @type {AsyncMethod<'close'>} */
async function close({ threadId }) {
  const thread = threads.get(threadId)
  if (!thread) return
  try {
    dropVerdict(thread)
    await halt(thread)
    await removeScratches(thread)
    markJobsLost(thread.agent)
    await service('subagents')?.drainDescendants([thread.agent])
    await store(thread.agent)
    // dsh does not wait for its own last write of the cache, which orders the list of threads.
    await service('sessionProjectionCache')?.write(thread.agent.session).catch(console.error)
  } finally {
    threads.delete(threadId)
    await thread.handle.dispose()
  }
}

export const closeAll = () => Promise.allSettled([...threads.keys()].map((threadId) => close({ threadId })))

/** @type {AsyncMethod<'release'>} */
async function release({ threadId }) {
  return occupation(threadOf(threadId)) ?? close({ threadId }).then(() => undefined)
}

/** @type {Method<'activity'>} */
function activity({ threadId }) {
  const thread = threadOf(threadId)
  return {
    occupation: occupation(thread),
    toolsCalled: [...thread.toolsCalled],
    filesRead: Object.fromEntries(thread.filesRead),
  }
}

/** @type {Method<'recordOrigin'>} */
function recordOrigin({ threadId, origin }) {
  const thread = threadOf(threadId)
  if (!thread.origin) appendRecord(thread.agent.session, 'origin', (thread.origin = origin))
  sendState(thread)
}

export const methods = { recordOrigin, open, read, close, release, activity }
