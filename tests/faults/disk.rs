//! A real file system that fills up.

use super::{WORKS, in_lab};
use crate::support::{TempLab, files_in};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

struct Disk(PathBuf);

impl Disk {
    fn mount(&self, options: &str) {
        assert!(
            Command::new("mount")
                .args(["-t", "tmpfs", "-o", options, "none"])
                .arg(&self.0)
                .status()
                .unwrap()
                .success()
        );
    }

    fn used_kilobytes(&self) -> usize {
        files_in(&self.0).values().map(|bytes| bytes.len().div_ceil(4096) * 4).sum()
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

#[test]
#[ignore = "needs the right to mount"]
fn on_a_full_disk_work_stops_with_one_sentence_and_goes_on_once_there_is_room() {
    for (model, before, line) in WORKS {
        let lab = TempLab::with_inputs(model);
        let disk = Disk(lab.path("disk"));
        std::fs::create_dir(&disk.0).unwrap();
        disk.mount("size=100m");
        before.iter().chain([&line]).for_each(|line| _ = lab.ask(&in_lab(line, "whole")));
        before.iter().for_each(|line| _ = lab.ask(&in_lab(line, "disk/lab")));
        let (whole, old_site, mut kept, mut stops) =
            (lab.holdings("whole"), lab.site_of("disk/lab"), BTreeSet::new(), 0);
        for room in (0..).map(|step| (8.0 * 1.5f64.powi(step)) as usize) {
            disk.mount(&format!("remount,size={}k", disk.used_kilobytes() + room));
            let output = lab.command_line(&in_lab(line, "disk/lab")).output().unwrap();
            disk.mount("remount,size=100m");
            if output.status.success() {
                break;
            }
            let said = String::from_utf8(output.stderr).unwrap();
            let last = said.lines().last().unwrap_or_default();
            assert!(output.status.code() == Some(1) && last.contains("disk is full"), "{line}: {said}");
            let now = lab.holdings_so_far("disk/lab");
            assert!(
                kept.is_subset(&now) && now.is_subset(&whole) && lab.site_of("disk/lab") == old_site,
                "{line}"
            );
            (kept, stops) = (now, stops + 1);
        }
        assert!(
            stops > 3 && lab.holdings("disk/lab") == whole && lab.site_of("disk/lab") == lab.site_of("whole"),
            "{line}"
        );
    }
}
