// Opens and closes threads: a live agent, its model route and its MCP servers.
import { realpath } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { translator } from './events.mjs'
import { findThread, readLog } from './history.mjs'
import { describe, refusal } from './link.mjs'
import { defaultRoute, loggedRoute } from './routes.mjs'
import { halt } from './work.mjs'

const LAST_CLOSE_MS = 2000

const canonical = (path) => realpath(path).catch(() => path)

export function threadMethods(dsh) {
  const { ctx, link, load, threads } = dsh

  async function connect(thread, agentCtx, config) {
    const server = { name: config.serverName, state: 'connecting' }
    const start = async () => {
      const mcp = await load('dsh-mcp-client')
      await agentCtx.plugin(mcp, mcp.Config({ ...config, failOnStartupError: true }))
    }
    thread.servers.push(server)
    server.started = start().then(
      () => Object.assign(server, { state: 'connected' }),
      (error) => Object.assign(server, { state: 'failed', error: describe(error) }),
    )
    await server.started
    link.emit(thread.id, { type: 'changed' })
  }

  async function creation({ threadId, how, source, cwd }) {
    if (how === 'new') return { sessionId: threadId, meta: { cwd } }
    const header = await findThread(dsh, source ?? threadId)
    if (how === 'resume') {
      if ((await canonical(header.cwd)) !== (await canonical(cwd))) throw refusal('OtherFolder', header.cwd)
      return { resumeSessionId: threadId }
    }
    const { events } = await readLog(dsh, source)
    const meta = { cwd, parentSession: source, isSeeded: true }
    const seed = (await load('dsh-session')).buildForkSeed(events, events.length - 1)
    return { sessionId: threadId, meta, seed, inheritedEventCount: events.length }
  }

  async function open(request) {
    const { threadId: id, how, route: wanted, servers } = request
    const [options, route, agentModule] = await Promise.all([
      creation(request),
      defaultRoute(dsh, wanted),
      load('dsh-agent'),
    ])
    const thread = { id, route, servers: [], children: new Set(), admissions: new Map(), stopping: 0 }
    function setup(agentCtx, agent) {
      thread.agent = agent
      thread.route = loggedRoute(agent.session) ?? route
      agentModule.installModelSelection(agentCtx, {
        // One turn keeps one model: a provider cannot continue another's tool loop.
        get current() {
          return thread.turnRoute ?? thread.route
        },
      })
      for (const config of servers) connect(thread, agentCtx, config)
    }
    const agentOptions = { provider: route.provider, model: route.model }
    const handle = await ctx.get('agents')[how === 'resume' ? 'resume' : 'create']({ ...options, agentOptions, setup })
    Object.assign(thread, { dispose: () => handle.dispose(), translate: translator(dsh, handle.agent) })
    threads.set(id, thread)
    if (how === 'fork') await ctx.get('sessions').flush(handle.agent.session)
  }

  async function close({ threadId }) {
    const thread = threads.get(threadId)
    if (!thread) return
    await halt(dsh, thread)
    await ctx.get('subagents')?.drainDescendants([thread.agent])
    await ctx.get('sessions').flush(thread.agent.session)
    // dsh does not wait for its own last write of the cache, which orders the list of threads.
    await ctx.get('sessionProjectionCache')?.write(thread.agent.session).catch(() => {})
    threads.delete(threadId)
    await thread.dispose()
  }

  async function awaitServers({ threadId }) {
    await Promise.all(dsh.thread(threadId).servers.map((server) => server.started))
  }

  // An editor kills the Python side without warning. dsh would then exit at once, and lose a reply that is streaming.
  const exits = process.stdin.listeners('end')
  process.stdin.removeAllListeners('end').once('end', async () => {
    const closing = [...threads.keys()].map((threadId) => close({ threadId }))
    await Promise.race([Promise.allSettled(closing), sleep(LAST_CLOSE_MS, undefined, { ref: false })])
    for (const exit of exits) exit.call(process.stdin)
  })

  return { open, close, awaitServers }
}
