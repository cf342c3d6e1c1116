// The environment of dsh's children.
import { delimiter, dirname, isAbsolute } from 'node:path'
import { holds, landingPlace } from '../link/paths.mjs'
import { modules } from '../services.mjs'

/** @import { Detours } from '../link/types.js' */

const SEARCH_PATHS = ['PATH', 'PYTHONPATH', 'NODE_PATH']

/** As the user has them. Only a command in the sandbox, or one that the user has let out of it, gets these. */
export const usersSearchPaths = {}

/** Takes these folders, which the model can write, off the search paths of dsh and of all else that it starts. */
export function distrust(/** @type {string[]} */ folders) {
  const projects = folders.filter((folder) => dirname(folder) !== folder)
  const isTrusted = (entry) =>
    isAbsolute(entry) && !projects.some((folder) => holds(folder, entry) || holds(folder, landingPlace(entry)))
  for (const name of SEARCH_PATHS.filter((each) => process.env[each] !== undefined)) {
    const kept = process.env[name].split(delimiter).filter(isTrusted).join(delimiter)
    if (kept === process.env[name]) continue
    usersSearchPaths[name] ??= process.env[name]
    if (kept) process.env[name] = kept
    else delete process.env[name]
  }
}

/** What launch.py has replaced for dsh's sake. */
export const usersOwn = JSON.parse(process.env.DSH_ACP_RESTORE ?? '{}')

const realProxies = new Map()

/** dsh would hand them the address that stands in for a SOCKS proxy. They get each variable as the user has it. */
export function giveChildrenTheRealProxies(/** @type {Detours} */ { socks }) {
  for (const scheme of Object.keys(socks)) {
    for (const name of [`${scheme}_proxy`, `${scheme.toUpperCase()}_PROXY`]) realProxies.set(name, usersOwn[name] ?? '')
    realProxies.set('NODE_USE_ENV_PROXY', '0') // Node refuses to start with a SOCKS address there.
  }
}

export function corrections() {
  // dsh takes these for secrets and leaves their count, which git then refuses.
  const pairs = Object.entries(process.env).filter(([name]) => /^GIT_CONFIG_KEY_\d+$/.test(name))
  for (const [name, hosts] of Object.entries(modules['dsh-subprocess'].scrubbedParentEnv())) {
    // dsh adds this entry for its own client. httpx and others cannot parse it.
    if (!/^no_proxy$/i.test(name) || !hosts.includes('[::1]')) continue
    const kept = hosts.split(',').filter((host) => host !== '[::1]')
    pairs.push([name, kept.join(',')])
  }
  // dsh reads output as UTF-8, and on Windows Python would write the system's code page to a pipe.
  if (process.platform === 'win32' && !process.env.PYTHONIOENCODING) pairs.push(['PYTHONIOENCODING', 'utf-8'])
  return Object.fromEntries([...pairs, ...realProxies])
}

/** Nobody could close an editor that git opened. */
export const NO_EDITOR = { GIT_EDITOR: 'true', GIT_SEQUENCE_EDITOR: 'true' }
