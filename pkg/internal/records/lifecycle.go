package records

import "cmp"

// advance takes on the status, and returns what has changed as audit entries. A status that is seen again, as by each new
// leader, changes nothing. Nor does one that an earlier leader stores late.
func (t *tenantRow) advance(status TenantStatus) (entries []AuditEntry) {
	isFirst := t.State == ""
	if t.State == Deleted || !isFirst && status.Time.Before(t.Changed) {
		return nil
	}
	note := func(action, detail string) {
		entries = append(entries, AuditEntry{Time: status.Time, Action: action, Detail: detail})
		t.Changed = status.Time
	}
	if isFirst {
		note("tenantCreated", "")
		t.State = Active
	}
	// A tenant that has gone keeps its last owner and plan, for the bill.
	if status.State != Deleted || isFirst {
		for _, field := range []struct {
			action string
			stored *string
			now    string
		}{{"ownerChanged", &t.Owner, status.Owner}, {"planChanged", &t.Plan, status.Plan}, {"quotaChanged", &t.Quota, status.Quota}} {
			if !isFirst && *field.stored != field.now {
				note(field.action, "from "+cmp.Or(*field.stored, "none")+" to "+cmp.Or(field.now, "none"))
			}
			*field.stored = field.now
		}
	}
	if status.State != t.State {
		note(map[State]string{Active: "tenantResumed", Suspended: "tenantSuspended", Deleted: "tenantDeleted"}[status.State], "")
		t.State = status.State
	}
	return entries
}
