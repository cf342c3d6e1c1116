// What makes a child of dsh behave like one of the user's own.
import { modules } from '../services.mjs'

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
  return Object.fromEntries(pairs)
}

/** Nobody could close an editor that git opened. */
export const NO_EDITOR = { GIT_EDITOR: 'true', GIT_SEQUENCE_EDITOR: 'true' }
