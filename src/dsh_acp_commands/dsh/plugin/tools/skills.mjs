// The skills that a user can name, and the files that dsh skipped. It only logs those.
import { statSync } from 'node:fs'
import { homedir } from 'node:os'
import { attempt } from '../link/errors.mjs'
import { on, onLogged, onWarning, service } from '../services.mjs'
import { holds } from '../thread/paths.mjs'
import { cwdOf, sendState } from '../thread/state.mjs'
import { perThread, threads } from '../thread/threads.mjs'

/** @import { Thread } from '../thread/threads.mjs' */

const searchOf = perThread(() => ({ found: [], latest: undefined }))
const skipped = new Map()
const stampOf = (path) => attempt(() => statSync(path).mtimeMs)

export const skillsOf = (/** @type {Thread} */ thread) => searchOf(thread).found

/** A source of skills can take any time, so nothing but the menu waits for this. */
export async function findSkills(/** @type {Thread} */ thread) {
  const search = (searchOf(thread).latest = listSkills(cwdOf(thread.agent.session), thread.agent))
  const found = await search
  if (searchOf(thread).latest !== search) return
  searchOf(thread).found = found
  sendState(thread)
}

export function watch() {
  const findAgain = (thread) => findSkills(thread).catch(console.error)
  on('skills/change', () => threads.forEach(findAgain))
  onLogged(
    ({ id }, { type }) => void (type === 'working-directory/change' && threads.has(id) && findAgain(threads.get(id))),
  )
  onWarning((text) => {
    const [, path, reason] = /^skill (?:file|entry) (.+?) ignored: (.*)/.exec(text) ?? []
    if (path) skipped.set(path, { reason, stamp: stampOf(path) })
  })
}

/** Without those of other projects, and those that have been changed since. */
export function skippedSkills(cwd) {
  const applies = ([path, { stamp }]) => {
    const [, owner] = /^(.*)[\\/]\.(?:agents|dsh)[\\/]/.exec(path) ?? []
    return (!owner || owner === homedir() || holds(owner, cwd)) && stamp === stampOf(path)
  }
  return Object.fromEntries([...skipped].filter(applies).map(([path, { reason }]) => [path, reason]))
}

export async function listSkills(cwd, agent) {
  const skills = (await service('skills')?.list({ cwd, scope: agent }).catch(console.error)) ?? []
  return skills
    .filter((skill) => skill.invocation.userInvocable)
    .map(({ name, description }) => ({ name, description }))
}
