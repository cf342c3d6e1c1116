// Looks for everything that services.mjs lists. What is missing costs its feature or, if we need it, is refused by name.
import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import * as needs from '../services.mjs'

/** @import { Hello } from '../link/types.js' */

const { importPackage, missing, modules, service } = needs

const canBeMissed = (path) =>
  path in needs.STAND_INS || (path.split('.')[0] in needs.OPTIONAL && !needs.GUARDING.includes(path))

const lacksInPackage = async ([name, exports]) => missing(name, await importPackage(name).catch(() => ({})), exports)

/**
 * What can be checked at no cost to the start.
 * @returns {Promise<Hello>}
 */
export async function lookForServices() {
  const services = Object.entries({ ...needs.REQUIRED, ...needs.OPTIONAL })
  const find = (name) => service(name)
  const absent = services.map(([name]) => name).filter((name) => !find(name))
  const members = services.flatMap(([name, members]) => (find(name) ? missing(name, find(name), members) : []))
  const lost = members.filter(canBeMissed)
  lost.forEach(needs.doWithout)
  const lacking = [...absent.filter((name) => name in needs.REQUIRED), ...members.filter((path) => !canBeMissed(path))]
  for (const [name, exports] of Object.entries(needs.MODULES)) {
    modules[name] = await importPackage(name).catch(() => ({}))
    lacking.push(...missing(name, modules[name], exports))
  }
  const known = modules['dsh-session'].KNOWN_SESSION_EVENT_TYPES
  lacking.push(...needs.LOGGED.filter((type) => !known?.has(type)).map((type) => `the log event ${type}`))
  if (!needs.overlays()) lacking.push('profileContext.overlayPaths')
  const read = service('tools')?.get?.('read')
  if (read) lacking.push(...missing('the read tool', read, needs.OBJECTS.fileTool))
  const version = modules['dsh-llm'].APP_IDENTITY?.version ?? 'unknown'
  return { version, pid: process.pid, absent, lost, lacking, services: services.map(([name]) => name) }
}

/** The rest. Nothing declares a live event, and a renamed one is mere silence, so its sender's source is searched. */
export async function audit() {
  const lacking = (await Promise.all(Object.entries(needs.LATE_MODULES).map(lacksInPackage))).flat()
  const { resolve } = createRequire(service('profileContext').installAnchor)
  for (const [event, sender] of Object.entries(needs.EVENTS)) {
    const source = await Promise.resolve()
      .then(() => readFile(resolve(`@deepseek-ai/${sender}`), 'utf8'))
      .catch(() => '')
    if (!source.includes(event)) lacking.push(`the event ${event}`)
  }
  return lacking
}
