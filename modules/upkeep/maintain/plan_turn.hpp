#pragma once

#include "upkeep/maintain/plan_state.hpp"

// Whose turn it is.
namespace slurmwright::maintain {

enum class Stop { not_yet, nothing_left, deadline, too_many_failures, no_room };

struct Turn {
    Strings start = {}; // drained and empty
    Strings drain = {}; // one that is empty can start only after another look, since a job may get in first
    Strings lift = {};
    Strings passed_over = {}; // of those lifted
    Stop stop = Stop::not_yet;
};

Turn plan_turn(const Run& run, const Look& look);

// Enters the turn's drains in the record, and how those that stay are getting on.
void note_drains(Run& run, const Turn& turn, const Look& look);

// The nodes that we drained and never touched, whichever run did.
Strings waiting_nodes(const Look& look);

} // namespace slurmwright::maintain
