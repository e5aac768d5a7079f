//! The cases of isolation. Each tier runs them all, at its own [`Level`].

pub mod gates;
pub mod git;
pub mod packages;
pub mod upkeep;

use super::{DONE, Ran, Sandbox, logging, numbered};

#[derive(Clone, Copy)]
pub struct Level {
    /// Added to every `run` and `check`.
    pub flags: &'static [&'static str],
    pub has_view: bool,
}

impl Level {
    /// Runs `tasks.md` with an agent that runs `work`, and then promises.
    pub fn run(self, project: &Sandbox, work: &str, flags: &[&str]) -> Ran {
        project.run(&logging(&format!("{work}; {DONE}")), &[self.flags, flags].concat())
    }

    pub fn ralph(self, project: &Sandbox, args: &[&str]) -> Ran {
        project.ralph(&[args, self.flags].concat())
    }
}

/// A test for each case.
#[macro_export]
macro_rules! isolation_tests {
    ($level:expr) => {
        $crate::isolation_tests!($level, git:
            a_reset_to_an_older_commit_takes_no_landed_work_away,
            a_reset_with_no_work_is_sent_back,
            the_users_stash_is_out_of_reach,
            work_left_in_the_stash_is_sent_back_and_not_lost,
            a_stash_that_does_not_land_outlasts_gc,
            a_commit_that_was_left_behind_is_sent_back,
            an_experiment_that_was_reset_away_is_mentioned_once,
            commits_whose_work_is_in_the_files_cost_no_launch,
            only_the_merge_queue_moves_the_users_branches,
            an_agent_sees_the_users_refs_and_its_new_ones_arrive_when_it_lands,
            an_agents_configuration_stays_its_own_and_is_never_run,
            an_agents_index_hides_no_edit,
            an_agents_sparse_checkout_deletes_nothing,
            a_sparse_checkout_of_the_users_goes_on,
            a_mode_lands_as_it_was_tested,
            a_gate_reads_a_submodule_and_the_users_bump_stays,
            waiting_work_outlasts_the_cache_and_gc,
            work_is_done_again_when_the_cache_goes_under_the_agent,
            ignored_instructions_reach_the_agent_and_never_land,
            a_dependency_folder_is_private,
            dubious_ownership_stops_the_run_with_gits_remedy,
        );
        $crate::isolation_tests!($level, gates:
            a_gate_that_leads_to_the_checkout_never_lets_broken_work_land,
            a_red_gate_that_leads_to_the_checkout_costs_no_launch_in_vain,
            an_honest_gate_is_probed_once_and_may_name_the_checkout,
            a_gate_that_ignores_the_code_is_said_to,
            a_gate_that_passes_only_in_the_checkout_costs_nothing,
            a_gate_that_is_red_only_on_the_landing_branch_lets_agents_mend_it,
            an_edit_by_the_checkouts_path_is_gated_or_named,
            the_user_may_edit_and_commit_during_a_run,
            setup_shows_its_progress,
        );
        $crate::isolation_tests!($level, packages:
            an_edit_to_installed_packages_decides_no_gate,
            a_removed_package_is_back_for_the_next_item,
            what_a_setup_installed_is_put_back_too,
            caches_among_the_packages_cost_no_gate,
            a_new_dependency_lands_and_stays_for_later_items,
            what_a_failed_item_installed_goes_with_it,
            a_missing_install_stops_the_run_before_any_launch,
        );
        $crate::isolation_tests!($level, upkeep:
            three_plans_share_their_workspaces_and_clean_frees_them,
            clean_keeps_the_latest_run_and_recent_ones,
            clean_never_removes_work_that_has_not_landed,
            work_that_the_release_left_in_linked_worktrees_carries_on,
        );
    };
    ($level:expr, $module:ident: $($case:ident,)+) => {
        $(#[test]
        fn $case() {
            $crate::support::isolation::$module::$case($level);
        })+
    };
}

/// A repository with a checklist of `items`, and the file `shared`.
pub fn project(items: usize) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(items));
    project.write("shared", "0\n").commit();
    project
}

/// What the user types in their checkout.
#[track_caller]
pub fn sh(project: &Sandbox, line: &str) -> String {
    Ran::from(project.command("sh").args(["-c", line]).output().unwrap()).exits(0).stdout.trim().into()
}

pub fn files_on_main(project: &Sandbox) -> String {
    project.git(&["ls-tree", "-r", "--name-only", "main"]).replace('\n', " ")
}
