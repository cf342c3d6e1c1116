// A thread's MCP servers: the editor's, which we start, and those of the user's dsh configuration.
import { describe } from '../link/errors.mjs'
import { briefly } from '../link/waiting.mjs'
import { threadOf } from '../live/threads.mjs'
import { load, rows } from '../services.mjs'
import { askIfAlive, clientOf } from '../taps/mcp.mjs'
import { sendState } from '../thread/state.mjs'
import { corrections, NO_EDITOR } from '../tools/environment.mjs'

/** @import { AsyncMethod } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */

const PING_MS = 2000
const PROMPT_MS = 30_000

const isUnauthorised = (error) =>
  Boolean(error) && (error.status === 401 || error.name === 'UnauthorizedError' || isUnauthorised(error.cause))

export const userServers = () =>
  rows().filter(({ name, entry }) => name === '@deepseek-ai/dsh-mcp-client' && entry.fiber)

async function listPrompts(/** @type {Thread} */ thread, server) {
  const client = await clientOf(server.name, thread.agent)
  if (!client?.getServerCapabilities()?.prompts) return
  server.prompts = (await client.listPrompts(undefined, { timeout: PROMPT_MS })).prompts
  sendState(thread)
}

/** A server whose prompts are slow or broken still has its tools. */
const refreshPrompts = (thread, server) => briefly(listPrompts(thread, server).catch(() => {}))

export function connectServers(/** @type {Thread} */ thread, agentCtx) {
  const configs = /** @type {any[]} */ (thread.project.servers)
  async function start({ label, ...config }) {
    const mcp = await load('dsh-mcp-client')
    const env = config.env && { env: { ...corrections(), ...NO_EDITOR, ...config.env } }
    await agentCtx.plugin(mcp, mcp.Config({ ...config, ...env, failOnStartupError: true }))
  }
  function add(name, label, starting) {
    thread.servers.push({ name, label, state: 'connecting' })
    const server = thread.servers.at(-1)
    server.started = starting
      .then(() => refreshPrompts(thread, server))
      .then(
        () => Object.assign(server, { state: 'connected' }),
        (error) =>
          Object.assign(server, { state: 'failed', error: describe(error), wantsSignIn: isUnauthorised(error) }),
      )
      .then(() => sendState(thread))
  }
  for (const config of configs) add(config.serverName, config.label, start(config))
  for (const name of userServers().map((row) => row.config().serverName)) {
    if (configs.every(({ serverName }) => serverName !== name)) add(name, name, clientOf(name, thread.agent))
  }
}

/** @type {AsyncMethod<'awaitServers'>} */
async function awaitServers({ threadId, names }) {
  await Promise.all(threadOf(threadId).servers.map(({ name, started }) => names.includes(name) && started))
}

/**
 * dsh says nothing when a server dies, comes back or changes its prompts, so each is asked.
 * @type {AsyncMethod<'probeServers'>}
 */
async function probeServers({ threadId }) {
  const thread = threadOf(threadId)
  async function probe(server) {
    try {
      const client = await clientOf(server.name, thread.agent)
      // Any error that the server itself sends shows that it lives.
      if (client)
        await askIfAlive(client, PING_MS).catch((error) => typeof error.code === 'number' || Promise.reject(error))
      if (client) Object.assign(server, { state: 'connected', error: undefined })
      await refreshPrompts(thread, server)
    } catch (error) {
      server.wantsSignIn ||= isUnauthorised(error)
      Object.assign(server, { state: 'failed', error: server.error ?? describe(error) })
    }
  }
  await Promise.all(thread.servers.filter(({ state }) => state !== 'connecting').map(probe))
  sendState(thread)
}

/** @type {AsyncMethod<'serverPrompt'>} */
async function serverPrompt({ threadId, server, name, given }) {
  const client = await clientOf(server, threadOf(threadId).agent)
  return (await client.getPrompt({ name, arguments: given }, { timeout: PROMPT_MS })).messages
}

export const methods = { awaitServers, probeServers, serverPrompt }
