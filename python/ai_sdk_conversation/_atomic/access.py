"""Who may use a file, and giving the same to another.

A mode is treated as the shortest ACL, so one rule covers both. `chmod 600; setfacl -m u:ann:rw` is

    {OWNER: 6, Who(USER, ann): 6, GROUP: 0, MASK: 6, OTHERS: 0}

Its mode reads 660, because the middle digit is then the mask. To copy the mode alone would let the group in.
"""

import errno
import os
import stat
import struct
import sys
from contextlib import suppress
from typing import NamedTuple, Self

from .system import AnyPath, where_supported

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
_ACL_HEADER, _ACL_ENTRY = struct.pack("<I", 2), struct.Struct("<HHI")
_KEPT_ATTRIBUTES = ("user.", "system.", "security.selinux")  # the others vouch for the old content


class Who(NamedTuple):
    """The subject of an ACL's entry, as Linux numbers it."""

    tag: int
    id: int = 2**32 - 1


OWNER, GROUP, MASK, OTHERS = Who(1), Who(4), Who(16), Who(32)
USER = 2

if sys.platform == "linux":

    def attributes_of(path: AnyPath | int) -> dict[str, bytes]:
        found = {}
        with where_supported():
            for name in os.listxattr(path):
                if name.startswith(_KEPT_ATTRIBUTES):
                    with where_supported(errno.ENODATA, errno.EACCES):
                        found[name] = os.getxattr(path, name)
        return found

    def _set_attribute(path: AnyPath | int, name: str, value: bytes | None) -> bool:
        """Set or remove an attribute, and return whether the file system took that."""
        with where_supported(errno.ENODATA, errno.EACCES, errno.EPERM):
            os.removexattr(path, name) if value is None else os.setxattr(path, name, value)
            return True
        return False

else:

    def attributes_of(path: AnyPath | int) -> dict[str, bytes]:
        return {}

    def _set_attribute(path: AnyPath | int, name: str, value: bytes | None) -> bool:
        return False


def _parsed(acl: bytes) -> dict[Who, int]:
    return {Who(tag, id): rights for tag, rights, id in _ACL_ENTRY.iter_unpack(acl[len(_ACL_HEADER) :])}


def _packed(rights: dict[Who, int]) -> bytes:
    return _ACL_HEADER + b"".join(_ACL_ENTRY.pack(who.tag, rights[who], who.id) for who in sorted(rights))


class Access(NamedTuple):
    owner: int
    group: int
    rights: dict[Who, int]
    flags: int
    """The set-id and sticky bits."""
    attributes: dict[str, bytes]
    """The extended attributes, but for the ACL."""

    @classmethod
    def of(cls, path: AnyPath, status: os.stat_result | None = None) -> Self:
        status, attributes = status or os.stat(path), attributes_of(path)
        mode, acl = status.st_mode, attributes.pop(ACL, None)
        rights = _parsed(acl) if acl else {OWNER: mode >> 6 & 7, GROUP: mode >> 3 & 7, OTHERS: mode & 7}
        return cls(status.st_uid, status.st_gid, rights, mode & 0o7000, attributes)

    @classmethod
    def within(cls, store: AnyPath, *, is_folder: bool = False) -> Self:
        """What something new gets in the folder of a store: private, unless the folder was shared on purpose.

        An ACL shows that purpose, and so does a group that has a right which others lack. A plain 755 does not.
        """
        folder = cls.of(store)
        default = folder.attributes.get(DEFAULT_ACL)
        rights = _parsed(default) if default else folder.rights
        is_group_folder = folder.flags & stat.S_ISGID and rights[GROUP] & 2
        if not (default or MASK in rights or rights[GROUP] & ~rights[OTHERS] or is_group_folder):
            rights = {GROUP: 0}
        rights = {who: each & (7 if is_folder else 6) for who, each in (rights | {OWNER: 7, OTHERS: 0}).items()}
        if is_folder:
            return cls(folder.owner, folder.group, rights, folder.flags & stat.S_ISGID, {})
        return cls(folder.owner, folder.group, rights, 0, {})

    def granted(self, who: Who) -> int:
        """The rights of an entry, less those that the mask withholds."""
        return self.rights[who] & (7 if who in (OWNER, OTHERS) else self.rights.get(MASK, 7))

    def give_to(self, file: int) -> None:
        """Make this the access of a private, open file of ours. What cannot be kept errs on the closed side."""
        if sys.platform == "win32":
            return
        status = os.stat(file)
        if (status.st_uid, status.st_gid) != (self.owner, self.group):
            # Any member may keep the group, but only a privileged process may give a file away.
            for owner in ((-1, self.group), (self.owner, -1)):
                with suppress(OSError):
                    os.chown(file, *owner)
            status = os.stat(file)
        rights = dict(self.rights)
        if status.st_gid != self.group:
            # The old group's members now count as others, and some who were others are in the new group.
            rights[GROUP] = rights[OTHERS] = self.granted(GROUP) & rights[OTHERS]
        if status.st_uid != self.owner and MASK in rights:
            rights[Who(USER, self.owner)] = rights[OWNER]
        for name, value in self.attributes.items():
            _set_attribute(file, name, value)
        if MASK in rights and _set_attribute(file, ACL, _packed(rights)):
            shared = rights[MASK] << 3 | rights[OTHERS]
        else:
            _set_attribute(file, ACL, None)  # the one that it took from its folder's default
            shared = 0 if MASK in rights else rights[GROUP] << 3 | rights[OTHERS]
        if (mode := self.flags | rights[OWNER] << 6 | shared) != stat.S_IMODE(os.stat(file).st_mode):
            with where_supported(errno.EPERM, errno.EACCES):  # FAT and some shares have one mode for all files
                os.chmod(file, mode)

    def give_to_folder(self, path: AnyPath) -> None:
        if sys.platform != "win32":
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                self.give_to(descriptor)
            finally:
                os.close(descriptor)
