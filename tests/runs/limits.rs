//! A machine with little to spare.

use crate::cli::folder::{Folder, assert_has};

#[test]
fn no_more_threads_start_than_can_help() {
    let notices = Folder::new().exits(0, "sweep cross.strat --data bars.csv --threads 4096").1;
    assert_has(&notices, &["threads work, not 4096"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_limit_on_address_space_is_not_used_up_by_reserves() {
    let script = "ulimit -v 1200000; exec \"$0\" sweep cross.strat --data bars.csv --threads 8 --backend jit";
    let (folder, mut limited) = (Folder::new(), std::process::Command::new("sh"));
    limited.args(["-c", script, env!("CARGO_BIN_EXE_stratc")]).current_dir(folder.path(""));
    let (result, errors) = crate::cli::folder::texts(&limited.output().unwrap());
    assert!(result.contains("Best 9"), "{errors}");
}
