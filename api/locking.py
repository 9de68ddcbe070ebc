"""The lock under which code is compiled."""

import os
import threading

compiling = threading.RLock()

# A child would inherit this lock and LLVM's, but not the thread that is to release them.
os.register_at_fork(
    before=compiling.acquire, after_in_parent=compiling.release, after_in_child=compiling.release
)
