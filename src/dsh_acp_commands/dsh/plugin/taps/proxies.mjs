// Does what dsh cannot of the proxy variables: SOCKS, and ranges in NO_PROXY. proxies.py says how.
import { BlockList, isIP } from 'node:net'
import { importPackage, insist, service } from '../services.mjs'
import { giveChildrenTheRealProxies } from '../tools/environment.mjs'

/** @import { Detours } from '../link/types.js' */

export async function tapProxies(/** @type {{ detours?: Detours }} */ { detours }) {
  if (!detours) return
  const { standIn, socks, directRanges } = detours
  giveChildrenTheRealProxies(detours)
  const undici = insist('undici', await service('loader').import('undici'), [
    'getGlobalDispatcher',
    'Agent',
    'ProxyAgent',
  ])
  const { proxyRouteFor } = insist('dsh-http-proxy', await importPackage('dsh-http-proxy'), ['proxyRouteFor'])
  const [ranges, direct, byOrigin] = [new BlockList(), new undici.Agent(), new Map()]
  for (const [address, bits] of directRanges.map((range) => range.split('/')))
    ranges.addSubnet(address, Number(bits), isIP(address) === 6 ? 'ipv6' : 'ipv4')

  function detourFor(url) {
    const host = url.hostname.replace(/^\[|\]$/g, '')
    if (isIP(host) && ranges.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4')) return direct
    const proxy = proxyRouteFor(url).proxy === standIn && socks[url.protocol.slice(0, -1)]
    if (!proxy || /^socks4/i.test(proxy)) return undefined
    // undici always lets the proxy resolve the name, as socks5h asks. One of its agents serves one origin.
    const uri = proxy.replace(/^\w+/, 'socks5')
    if (!byOrigin.has(url.origin)) byOrigin.set(url.origin, new undici.ProxyAgent({ uri }))
    return byOrigin.get(url.origin)
  }

  // dsh also hands this very object to its tool for fetching pages.
  const agent = undici.getGlobalDispatcher()
  const { dispatch } = agent
  agent.dispatch = (options, handler) => {
    const detour = detourFor(new URL(options.origin))
    return detour ? detour.dispatch(options, handler) : dispatch.call(agent, options, handler)
  }
}
