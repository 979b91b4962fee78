package schedule

import "time"

// restore takes in a checkpoint that another replica has written. That is the last leader, which may not know yet that
// it has ceased to lead, and so can write again later.
func (s *scheduler) restore(stored record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := s.inherited == nil
	s.inherited = stored
	if stored == nil {
		s.inherited = record{}
	}
	for name, e := range s.entries {
		if first {
			s.applyOneLocked(e)
			s.reports.Add(name)
		} else if e.job != nil {
			e.job.confirmed = 0
			if saved, found := stored[e.job.key]; found {
				e.job.resumeLocked(saved, time.Now())
				delete(stored, e.job.key)
			}
		}
	}
}

// snapshot returns the checkpoint to write.
func (s *scheduler) snapshot() record {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The last snapshot reserves nothing, so that the next leader goes on at once.
	var reserveUntil int64
	if s.tenant.Context().Err() == nil {
		reserveUntil = time.Now().Add(reserveAhead).Unix()
	}
	snapshot := record{}
	for _, e := range s.entries {
		if e.job != nil {
			snapshot[e.job.key] = e.job.toSave(e.job.cron, reserveUntil)
		}
	}
	return snapshot
}

// confirm lets the jobs send the ticks that the stored checkpoint reserves.
func (s *scheduler) confirm(stored record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, e := range s.entries {
		if e.job == nil {
			continue
		}
		saved, found := stored[e.job.key]
		if found && !e.job.recorded {
			s.reports.Add(name)
		}
		e.job.recorded = found
		e.job.confirmed = saved.reserved()
	}
	close(s.saved)
	s.saved = make(chan struct{})
}
