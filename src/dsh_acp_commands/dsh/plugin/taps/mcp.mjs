// dsh keeps each MCP client to itself. We borrow one to ask for its prompts, and whether it is alive. dsh also drops
// the text of a resource, and does not notice that an HTTP server has restarted.
import { insist, internalsOf, service } from '../services.mjs'

const borrowing = new WeakSet()
let installed

/** A server that has restarted no longer knows our session. dsh connects again once the client is closed. */
async function closingIfForgotten(client, request) {
  try {
    return await request
  } catch (error) {
    const isForgotten = error?.status === 404 || (error?.status === 400 && /session/i.test(error.message))
    if (!isForgotten) throw error
    await client.close()
    throw new Error('The server has restarted, and did not run this. Try again in a moment', { cause: error })
  }
}

const asText = (block) =>
  block?.type === 'resource' && typeof block.resource?.text === 'string'
    ? { type: 'text', text: `${block.resource.uri}:\n${block.resource.text}` }
    : block

async function install() {
  insist('mcpResources', internalsOf('mcpResources'), ['request'])
  const { prototype } = (await service('loader').import('@modelcontextprotocol/client')).Client
  const { listResources, callTool } = insist('Client', prototype, [
    'listTools',
    'callTool',
    'close',
    'listResources',
    'listPrompts',
    'getPrompt',
    'ping',
    'getServerCapabilities',
  ])
  prototype.callTool = async function (...inputs) {
    const result = await closingIfForgotten(this, callTool.apply(this, inputs))
    return Array.isArray(result?.content) ? { ...result, content: result.content.map(asText) } : result
  }
  prototype.listResources = function (params, options) {
    return borrowing.has(options?.signal) ? this : listResources.call(this, params, options)
  }
}

/** The protocol's current revision has no `ping`, so a server is asked for a list that it has. */
export function askIfAlive(client, timeout) {
  const [{ tools, prompts, resources } = {}, options] = [
    client.getServerCapabilities(),
    { timeout, cacheMode: 'bypass' },
  ]
  const list = tools ? 'listTools' : prompts ? 'listPrompts' : resources && 'listResources'
  return closingIfForgotten(client, list ? client[list](undefined, options) : client.ping(options))
}

/** The SDK is slow to load, so this waits for the first server, or for `doctor`. */
export const tapMcpClients = () => (installed ??= install())

/** Rejects while the server is disconnected. Resolves with nothing if this tap is off. */
export async function clientOf(name, agent) {
  if (await tapMcpClients().catch(() => 'off')) return undefined
  const { signal } = new AbortController()
  borrowing.add(signal)
  return internalsOf('mcpResources').request(name, { method: 'resources/list' }, { agent, signal })
}
