// dsh keeps each MCP client to itself. We borrow one to ask for its prompts, and whether it is alive.
import { insist, internalsOf, service } from '../services.mjs'

const borrowing = new WeakSet()
let installed

async function install() {
  insist('mcpResources', internalsOf('mcpResources'), ['request'])
  const { prototype } = (await service('loader').import('@modelcontextprotocol/client')).Client
  const { listResources } = insist('Client', prototype, [
    'listResources',
    'listPrompts',
    'getPrompt',
    'ping',
    'getServerCapabilities',
  ])
  prototype.listResources = function (params, options) {
    return borrowing.has(options?.signal) ? this : listResources.call(this, params, options)
  }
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
