"""Puts together all that guards one thread's tool calls. Not imported until the model is first set to work."""

from pathlib import Path

from dsh_acp_commands.access.git_guard.guard import GitGuard
from dsh_acp_commands.access.project import ProjectAccess
from dsh_acp_commands.access.secrets.keeping import SecretKeeper
from dsh_acp_commands.access.situation import Surveyor
from dsh_acp_commands.disk.landmarks import Landmarks
from dsh_acp_commands.disk.users_git import UsersGit
from dsh_acp_commands.dsh.thread import Thread


class Guards:
    def __init__(self, thread: Thread, project: ProjectAccess) -> None:
        roots = [Path(folder) for folder in project.folders]
        landmarks, git = Landmarks(roots), UsersGit(roots)
        self.secrets = SecretKeeper(thread, project, landmarks, git)
        self.git = GitGuard([*roots, *project.git.writable], landmarks, git, project.git.pointers)
        self.surveyor = Surveyor(project.folders, self.secrets.finder, self.git, git)
