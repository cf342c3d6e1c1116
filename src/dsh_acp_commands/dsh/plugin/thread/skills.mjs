// The skills that a user can name, and the files that dsh skipped. It only logs those.
import { statSync } from 'node:fs'
import { homedir } from 'node:os'
import { attempt } from '../link/errors.mjs'
import { holds } from '../link/paths.mjs'
import { onWarning, service } from '../services.mjs'

const skipped = new Map()
const stampOf = (path) => attempt(() => statSync(path).mtimeMs)

export function watch() {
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
